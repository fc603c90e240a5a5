import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import type { Environment } from '../../common/environment.ts';
import { destinationOfUrl } from '../../rules/egress/host.ts';
import { ruleFor } from '../../rules/egress/rule.ts';
import { isWithin, realPaths } from '../../sandbox/paths.ts';
import { findProgram, searchedDirectories } from '../../system/find-program.ts';
import { type HelperOptions, runHelper } from '../../system/helper-program.ts';
import { askCargo } from './cargo.ts';

interface Manager {
  /** Any of these shows that the project uses it. */
  marks: readonly string[];
  argv: readonly string[];
  /** Finds the URLs in what it prints, when not every URL there is a registry's. */
  urlsIn?: RegExp;
  /** Asks in a way of its own. */
  ask?(argv: readonly string[], options: HelperOptions): Promise<string[]>;
}

/** pip keeps its index and the host of that index's files apart, and tells neither on its command line. */
const ASK_PIP = `from pip._internal.commands import create_command
from pip._internal.models.index import PyPI
options = create_command("install").parse_args([])[0]
urls = [options.index_url, *options.extra_index_urls]
print(*urls, *(["https://" + PyPI.file_storage_domain] if PyPI.simple_url in urls else []))`;

const MANAGERS: readonly Manager[] = [
  { marks: ['package.json'], argv: ['npm', 'config', 'list', '--json'], urlsIn: /(?<="(@[^"]+:)?registry": ")[^"]+/g },
  { marks: ['pnpm-lock.yaml'], argv: ['pnpm', 'config', 'get', 'registry'] },
  { marks: ['yarn.lock'], argv: ['yarn', 'config', 'get', 'registry'] },
  { marks: ['pyproject.toml', 'requirements.txt', 'setup.py', 'Pipfile'], argv: ['python3', '-I', '-c', ASK_PIP] },
  { marks: ['go.mod'], argv: ['go', 'env', 'GOPROXY'] },
  { marks: ['Gemfile'], argv: ['gem', 'sources'] },
  { marks: ['Cargo.toml'], argv: ['cargo', 'generate-lockfile'], ask: askCargo },
];

const TIMEOUT_MS = 20_000;

/**
 * The registries of the package managers that a project uses, as egress rules. They are asked outside the project, whose
 * files could otherwise run a program or name a host, and `init` consents to what it writes.
 */
export async function askRegistries(root: string, hostEnv: Environment): Promise<string[]> {
  const isOutside = (directory: string) => ![directory, ...realPaths([directory])].some((path) => isWithin(path, root));
  const PATH = searchedDirectories(hostEnv.PATH).filter(isOutside).join(delimiter);
  const env = { ...hostEnv, PATH, COREPACK_ENABLE_NETWORK: '0', npm_config_update_notifier: 'false' };
  const options = { env, cwd: '/', timeoutMs: TIMEOUT_MS };
  const urlsOf = async ({ marks, argv: [name = '', ...args], ask, urlsIn = /https?:\/\/[^\s,|]+/g }: Manager) => {
    const program = marks.some((mark) => existsSync(join(root, mark))) ? findProgram(name, PATH) : undefined;
    if (program === undefined) return [];
    if (ask) return ask([program, ...args], options);
    const { stdout, failure } = await runHelper([program, ...args], options);
    return failure ? [] : (stdout.match(urlsIn) ?? []);
  };
  const urls = (await Promise.all(MANAGERS.map(urlsOf))).flat();
  return [...new Set(urls.flatMap((url) => destinationOfUrl(url) ?? []).map(ruleFor))];
}
