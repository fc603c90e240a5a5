// Lays out the agent's own configuration. It is seen, and but for transcripts and the login no change reaches the host.
import { dirname, isAbsolute, join } from 'node:path';
import { parseObject } from '../../common/json.ts';
import { exposureAt, isSupplied, type Mount, type MountTable, show, trustedTarget } from '../mount-table.ts';
import { entriesIn, entryAt, follow, isWithin, readPlain } from '../paths.ts';
import type { AgentFiles } from './agents.ts';
import type { Seed } from './furnish.ts';
import { keepPrivate } from './homes.ts';
import type { Relay } from './login.ts';

const WHY = "the agent's configuration";
const LOOSE_FILES = /\.(md|sh|py|[cm]?[jt]s)$/;
const RELAYED_AT = '/run/bernstein/login';

/** Settings that hold a provider's key, and so are a login too. */
const KEY_NAMES =
  '(?:primaryApiKey|apiKey|experimental_bearer_token|[\\w-]*api-key|(?:ANTHROPIC|OPENAI|GEMINI|GOOGLE|CODEX)_(?:API_KEY|AUTH_TOKEN)|CLAUDE_CODE_OAUTH_TOKEN)';
const KEY_FIELD = new RegExp(`^${KEY_NAMES}$`);
const KEY_LINE = new RegExp(`^[ \\t]*"?${KEY_NAMES}"?[ \\t]*[=:].*(?:\\n[ \\t]*- .*)*`, 'gm');

export interface AgentLayout {
  seeds: Seed[];
  /** Files to make on the host if they are absent. */
  claims: [path: string, text: string][];
  /** Logins that are mounted, by their place inside. */
  logins: string[];
  relays: Relay[];
}

export function layOutAgent(table: MountTable, store: string, files: AgentFiles, sharesLogin: boolean): AgentLayout {
  const result: AgentLayout = { seeds: [], claims: [], logins: [], relays: [] };
  for (const directory of [files.root ?? '', ...files.directories]) keepPrivate(table, store, directory);
  /** Its name inside, and its place on the host. Nothing is brought to where the agent sees the host's own. */
  const bring = (path: string): [inside: string, real: string] | [] => {
    if (!isAbsolute(path)) return [];
    const inside = exposureAt(table, path) === 'private' ? path : follow(path).real;
    const real = trustedTarget(table, path);
    return real !== undefined && exposureAt(table, inside) === 'private' ? [inside, real] : [];
  };
  const mount = (path: string, source: string, exposure: Mount['exposure'], why: string) =>
    table.mounts.set(path, { exposure, why, source });

  const [first = ''] = files.directories;
  const loose = inside(first).filter((path) => LOOSE_FILES.test(path));
  const listed = files.shown.flatMap((path) => (path.endsWith('/*') ? inside(dirname(path)) : path));
  for (const path of [...listed, ...loose]) {
    const [at, real = ''] = bring(path);
    if (at === undefined || !entryAt(real) || isWithin(first, real)) continue;
    mount(at, real, 'readonly', WHY);
    // Skills and commands are often links to where they are kept.
    for (const entry of entriesIn(real)) if (entry.isSymbolicLink()) showLinked(table, join(real, entry.name), first);
  }

  for (const path of files.copied) {
    const [at, real = ''] = bring(path);
    if (at !== undefined) result.seeds.push({ path: at, text: copyOf(path, real, files, sharesLogin) });
  }

  for (const { host, inside = host, claim } of files.transcripts?.() ?? []) {
    const [[at], real] = [bring(inside), trustedTarget(table, host)];
    if (at === undefined || real === undefined || isSupplied(table, real)) continue;
    table.directories.add(real);
    if (claim) result.claims.push(claim);
    mount(at, real, 'writable', "this project's transcripts");
  }

  for (const path of sharesLogin ? files.logins : []) {
    const [at, real = ''] = bring(path);
    if (at === undefined || !entryAt(real)?.isFile()) continue;
    if (files.renamesLogin) {
      const directory = join(table.scratch.path, 'login');
      table.directories.add(directory);
      mount(RELAYED_AT, directory, 'writable', "the agent's login");
      table.links.set(at, join(RELAYED_AT, 'login'));
      result.relays.push({ host: real, inside: join(directory, 'login'), agreed: `${directory}.agreed` });
    } else {
      // A `.env` is read for keys, but it also sets what the agent runs, so it is not written.
      mount(at, real, path.endsWith('.env') ? 'readonly' : 'writable', "the agent's login");
      result.logins.push(at);
    }
  }
  return result;
}

/** Names that start with a dot are the agent's own bookkeeping. */
function inside(directory: string): string[] {
  return entriesIn(directory).flatMap(({ name }) => (name.startsWith('.') ? [] : join(directory, name)));
}

function showLinked(table: MountTable, link: string, directory: string): void {
  if (!isWithin(directory, follow(link).real)) show(table, link, WHY);
}

function copyOf(path: string, real: string, { narrow, adapt }: AgentFiles, sharesLogin: boolean): string | undefined {
  const own = readPlain(real)?.toString();
  const text = adapt ? adapt(path, own) : own;
  const fields = parseObject(text);
  if (fields === undefined) return sharesLogin ? text : text?.replace(KEY_LINE, '');
  narrow?.(path, fields);
  return JSON.stringify(fields, (name, value) => (sharesLogin || !KEY_FIELD.test(name) ? value : undefined), 2);
}
