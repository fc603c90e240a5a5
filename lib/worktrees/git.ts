// Git runs here outside any sandbox, on files that an agent has written. So it starts no program that a file could choose.
import type { Environment } from '../common/environment.ts';
import { SupervisorError } from '../common/errors.ts';
import { isWithin } from '../sandbox/paths.ts';
import { searchedDirectories } from '../system/find-program.ts';
import { runHelper } from '../system/helper-program.ts';

/** Named outright, since the `.git` in a work tree is the agent's to replace. */
export type GitPlace = { workTree: string; gitDir: string; commonDir: string };

export interface Git {
  /** Its output, less the last newline. */
  run(...args: string[]): Promise<string>;
  /** The same, or undefined where git answers no, which it does by exiting with 1. */
  ask(...args: string[]): Promise<string | undefined>;
}

export interface GitOptions {
  env: Environment;
  /** Agents write in these, so no program is taken from them. */
  untrusted: readonly string[];
  /** Only for a repository that the user has chosen, whose settings are the user's. */
  withLfs?: boolean;
  /** A checkout may have to fetch, in a partial clone, and may take long. */
  checksOut?: boolean;
}

const INERT = ['core.hooksPath=/dev/null', 'core.fsmonitor=false', 'core.untrackedCache=false'];
const FOR_SETTINGS = ['HOME', 'XDG_CONFIG_HOME', 'GIT_CONFIG_GLOBAL', 'GIT_CONFIG_SYSTEM', 'GIT_CONFIG_NOSYSTEM'];
const FOR_FETCHING = ['SSH_AUTH_SOCK', 'HTTPS_PROXY', 'https_proxy', 'NO_PROXY', 'no_proxy', 'GIT_SSL_CAINFO'];
const QUESTION_MS = 60_000;
const CHECKOUT_MS = 3_600_000;
const MAX_LISTING_BYTES = 256 * 1024 * 1024;

export async function openGit(place: GitPlace, options: GitOptions): Promise<Git> {
  const listed = await gitWith(INERT, place, options).run('config', '--list', '--name-only', '--null');
  const filters = new Set(listed.split('\0').flatMap((key) => /^filter\.(.*)\.\w+$/s.exec(key)?.[1] ?? []));
  if (options.withLfs) filters.delete('lfs');
  if ([...filters].some((name) => name.includes('=')))
    throw new SupervisorError('failed', "one of git's filters has `=` in its name, and cannot be switched off");
  const off = [...filters].flatMap((name) =>
    ['clean=', 'smudge=', 'process=', 'required=false'].map((setting) => `filter.${name}.${setting}`),
  );
  return gitWith([...INERT, ...off], place, options);
}

function gitWith(settings: readonly string[], place: GitPlace, options: GitOptions): Git {
  const call = async (args: string[], noIsAnswer: boolean) => {
    const argv = ['git', ...settings.flatMap((setting) => ['-c', setting]), ...args];
    const { stdout, stderr, failure } = await runHelper(argv, {
      env: environmentOf(place, options),
      cwd: place.workTree,
      timeoutMs: options.checksOut ? CHECKOUT_MS : QUESTION_MS,
      maxBytes: MAX_LISTING_BYTES,
    });
    if (failure === undefined) return stdout.replace(/\n$/, '');
    if (noIsAnswer && failure === 'exited with code 1') return undefined;
    // A remote's URL can hold a password.
    const said = /^(?:fatal|error): (.{1,300})/m.exec(stderr.replace(/\/\/[^/\s]*@/g, '//'))?.[1];
    throw new SupervisorError('failed', `\`git ${args[0]}\` ${failure}${said ? `: ${said}` : ''}`, {
      at: place.workTree,
    });
  };
  return { run: async (...args) => (await call(args, false)) ?? '', ask: (...args) => call(args, true) };
}

function environmentOf({ workTree, gitDir, commonDir }: GitPlace, { env, untrusted, checksOut }: GitOptions) {
  const isTrusted = (folder: string) => !untrusted.some((root) => isWithin(folder, root));
  return {
    ...Object.fromEntries([...FOR_SETTINGS, ...(checksOut ? FOR_FETCHING : [])].map((name) => [name, env[name]])),
    PATH: [...searchedDirectories(env.PATH ?? '').filter(isTrusted), '/usr/bin'].join(':'),
    GIT_DIR: gitDir,
    GIT_WORK_TREE: workTree,
    ...(gitDir !== commonDir && { GIT_COMMON_DIR: commonDir }),
    ...(!checksOut && { GIT_ALLOW_PROTOCOL: 'none' }),
    GIT_OPTIONAL_LOCKS: '0',
    GIT_NO_REPLACE_OBJECTS: '1',
    GIT_TERMINAL_PROMPT: '0',
  };
}
