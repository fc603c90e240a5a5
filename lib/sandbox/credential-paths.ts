import { dirname, join } from 'node:path';
import type { Environment } from '../common/environment.ts';
import { homeDirectory, xdgDirectory } from '../system/home.ts';
import { entriesIn, entryAt, realFiles, realPaths, upwardFrom } from './paths.ts';

const IN_HOME = [
  ...['.aws', '.azure', '.oci', '.kube', '.docker', '.boto', '.s3cfg', '.terraform.d', '.vault-token'],
  ...['.ssh', '.gnupg', '.netrc', '.git-credentials', '.npmrc', '.pypirc', '.pgpass'],
];
const IN_CONFIG_HOME = ['credstore', 'gcloud', 'doctl', 'rclone', 'gh', 'git/credentials', 'containers/auth.json'];
const NAMED_BY = [
  ...['AWS_SHARED_CREDENTIALS_FILE', 'AWS_CONFIG_FILE', 'AWS_WEB_IDENTITY_TOKEN_FILE', 'AZURE_CONFIG_DIR'],
  ...['CLOUDSDK_CONFIG', 'GOOGLE_APPLICATION_CREDENTIALS', 'DOCKER_CONFIG', 'KUBECONFIG', 'SSH_AUTH_SOCK'],
  ...['AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE', 'AZURE_FEDERATED_TOKEN_FILE', 'REGISTRY_AUTH_FILE'],
  ...['CLOUDSDK_AUTH_CREDENTIAL_FILE_OVERRIDE', 'PGPASSFILE', 'PGSSLKEY'],
];
const AGENT_LOGINS = [
  '.claude/.credentials.json',
  '.codex/auth.json',
  '.gemini/oauth_creds.json',
  '.qwen/oauth_creds.json',
  '.local/share/opencode/auth.json',
];

/** Where the caller's cloud, cluster and registry credentials are. */
export function credentialPaths(env: Environment): string[] {
  return realPaths([
    ...IN_HOME.map((path) => join(homeDirectory(env), path)),
    ...IN_CONFIG_HOME.map((path) => join(xdgDirectory(env, 'XDG_CONFIG_HOME'), path)),
    ...namedCredentialPaths(env),
  ]);
}

/** The paths in variables, as written. People also put a key's JSON itself there, which must go no further. */
export function namedCredentialPaths(env: Environment): string[] {
  return NAMED_BY.map((name) => env[name] ?? '')
    .filter((value) => !value.includes('"'))
    .flatMap((value) => value.split(':'))
    .filter((path) => path !== '' && path !== '/dev/null');
}

/** The directories that hold these files and nothing else. Hiding one also hides a file that is renamed into it later. */
export function directoriesOfOnly(paths: readonly string[]): string[] {
  const files = realFiles(paths);
  return [...new Set(files.map((file) => dirname(file)))].filter((directory) => {
    const entries = entriesIn(directory);
    return entries.length > 0 && entries.every(({ name }) => files.includes(join(directory, name)));
  });
}

/** Where agents keep their logins. One agent's would give it a key that the policy grants to another. */
export function agentLoginPaths(env: Environment): string[] {
  return realPaths(AGENT_LOGINS.map((path) => join(homeDirectory(env), path)));
}

const DOTENV = /^\.env(rc|\..+)?$/;
const TEMPLATE = /\.(example|sample|template|dist)$/;
const NOT_SEARCHED = ['node_modules', '.git', '.sdd', '.venv', '.cache'];

/** Deep enough for `apps/web/server/.env`. Every launch pays for this search, so it does not cover the whole tree. */
const SEARCH_DEPTH = 3;

/** The `.env` files in and a little below each of `roots`, in their parents, and in the home directory. */
export function dotenvFiles(roots: readonly string[], env: Environment): string[] {
  const around = new Set([homeDirectory(env), ...roots.flatMap((root) => upwardFrom(root).slice(1))]);
  const found = [
    ...[...new Set(roots)].flatMap((root) => search(root, SEARCH_DEPTH)),
    ...[...around].flatMap((directory) => ['.env', '.env.local', '.envrc'].map((name) => join(directory, name))),
  ];
  // A directory named `.env` is a Python environment.
  return realPaths(found).filter((path) => !entryAt(path)?.isDirectory());
}

function search(directory: string, depth: number): string[] {
  return entriesIn(directory).flatMap((entry) => {
    const { name } = entry;
    if (!entry.isDirectory()) return DOTENV.test(name) && !TEMPLATE.test(name) ? [join(directory, name)] : [];
    return depth > 0 && !NOT_SEARCHED.includes(name) ? search(join(directory, name), depth - 1) : [];
  });
}
