import { type Environment, type Variables, variablesOf } from '../common/environment.ts';

/** What Docker's and Podman's clients need in order to find their engine, storage and registry logins. */
export const FOR_THE_CLIENT = [
  ...['PATH', 'HOME', 'USER', 'TMPDIR', 'SSH_AUTH_SOCK', 'DBUS_SESSION_BUS_ADDRESS'],
  ...['XDG_CONFIG_HOME', 'XDG_DATA_HOME', 'XDG_CACHE_HOME', 'XDG_RUNTIME_DIR'],
  ...['DOCKER_HOST', 'DOCKER_CONTEXT', 'DOCKER_CONFIG', 'DOCKER_CERT_PATH', 'DOCKER_TLS_VERIFY', 'DOCKER_API_VERSION'],
  ...['CONTAINERS_CONF', 'CONTAINERS_STORAGE_CONF', 'CONTAINERS_REGISTRIES_CONF', 'REGISTRY_AUTH_FILE'],
  ...['CONTAINER_HOST', 'CONTAINER_CONNECTION', 'PODMAN_USERNS'],
];

/** A runner also hides the state directory from a sandbox. */
const FOR_THE_RUNNER = [...FOR_THE_CLIENT, 'XDG_STATE_HOME', 'LANG'];

/** Each names a directory that programs write as they would home. */
export const CACHE_VARIABLES = [
  ...['XDG_CACHE_HOME', 'XDG_CONFIG_HOME', 'XDG_DATA_HOME', 'XDG_STATE_HOME', 'CARGO_HOME', 'GOPATH', 'GOMODCACHE'],
  ...['GOCACHE', 'GRADLE_USER_HOME', 'PIP_CACHE_DIR', 'UV_CACHE_DIR', 'npm_config_cache', 'NPM_CONFIG_CACHE'],
  ...['YARN_CACHE_FOLDER', 'COREPACK_HOME', 'BUN_INSTALL', 'DENO_DIR', 'CCACHE_DIR'],
];

/** Each names a directory that programs only read. */
export const TOOLCHAIN_VARIABLES = [
  ...['NVM_DIR', 'VOLTA_HOME', 'FNM_DIR', 'PYENV_ROOT', 'RBENV_ROOT', 'RUSTUP_HOME', 'ASDF_DIR', 'ASDF_DATA_DIR'],
  ...['MISE_DATA_DIR', 'JAVA_HOME', 'GOROOT', 'DOTNET_ROOT', 'ANDROID_HOME', 'CONDA_PREFIX', 'VIRTUAL_ENV'],
  ...['SSL_CERT_DIR', 'TERMINFO'],
];

/** Each has any program load a library, which could be the project's. A backend runs outside, and so without them. */
export const LIBRARY_LOADERS = ['LD_LIBRARY_PATH', 'LD_PRELOAD', 'LD_AUDIT', 'GCONV_PATH'];

const CERTIFICATE_FILES = [
  'NODE_EXTRA_CA_CERTS',
  'SSL_CERT_FILE',
  'REQUESTS_CA_BUNDLE',
  'CURL_CA_BUNDLE',
  'GIT_SSL_CAINFO',
];

/** The private certificate authorities that the child is told to trust, as its variables name them. */
export function namedCertificates(env: Variables): string[] {
  return [...new Set(CERTIFICATE_FILES.flatMap((name) => env[name] || []))];
}

export function clientVariables(hostEnv: Environment): Variables {
  // Under rootless Podman the user owns the mounted files only with this. A variable also reaches one behind `docker`.
  return { ...(process.getuid?.() !== 0 && { PODMAN_USERNS: 'keep-id' }), ...pick(hostEnv, FOR_THE_CLIENT) };
}

/** What a background runner needs of the supervisor's environment, which may also hold secrets. */
export function runnerVariables(env: Environment): Variables {
  return pick(env, FOR_THE_RUNNER);
}

function pick(env: Environment, names: readonly string[]): Variables {
  return variablesOf(Object.fromEntries(names.map((name) => [name, env[name]])));
}
