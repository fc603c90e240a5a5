// What runs inside srt just before the agent. It undoes what srt has done to the environment, and leads to our proxy.
import type { Variables } from '../../common/environment.ts';
import { shellQuote } from '../../common/text.ts';
import { isHangUpIgnored } from '../../system/hang-up.ts';
import type { SandboxedCommand } from '../types.ts';
import { LIBRARY_LOADERS } from '../variables.ts';

/** srt and its shell run outside the sandbox, with the agent's environment. These would have them load a file. */
const LOADERS = [
  ...LIBRARY_LOADERS,
  ...['NODE_OPTIONS', 'NODE_PATH', 'NODE_COMPILE_CACHE', 'OPENSSL_CONF', 'BASH_ENV', 'RIPGREP_CONFIG_PATH'],
];

/** srt would also put Java's options, which can hold a password, in an argument. */
export const KEPT_FROM_SRT = [...LOADERS, 'JAVA_TOOL_OPTIONS'];

/** srt and the shells set these. srt's lead to the proxy without its password. */
const SET_ON_THE_WAY = [
  ...['PWD', 'OLDPWD', 'SHLVL', '_', 'BERNSTEIN_START', 'GIT_SSH_COMMAND', 'RSYNC_PROXY', 'FTP_PROXY', 'ftp_proxy'],
  ...['ALL_PROXY', 'all_proxy', 'GRPC_PROXY', 'grpc_proxy', 'DOCKER_HTTP_PROXY', 'DOCKER_HTTPS_PROXY'],
  ...['CLOUDSDK_PROXY_TYPE', 'CLOUDSDK_PROXY_ADDRESS', 'CLOUDSDK_PROXY_PORT'],
  ...['CLAUDE_CODE_HOST_HTTP_PROXY_PORT', 'CLAUDE_CODE_HOST_SOCKS_PROXY_PORT'],
];

/** It holds values, so it travels in a variable and never as an argument. */
export function startScript({ env, cwd }: SandboxedCommand, moved: Variables, password: string): string {
  // The broker is at 127.0.0.1 beyond the proxy, and the agent's own servers are at localhost.
  const ours = { ...moved, NO_PROXY: 'localhost', no_proxy: 'localhost' };
  const restored = [...SET_ON_THE_WAY, ...LOADERS].map((name) => [name, env[name]]);
  return [
    `cd ${shellQuote(cwd)} || exit`,
    // srt names its relay in HTTP_PROXY.
    `export HTTP_PROXY="http://agent:${password}@\${HTTP_PROXY#http://}"`,
    'export HTTPS_PROXY="$HTTP_PROXY" http_proxy="$HTTP_PROXY" https_proxy="$HTTP_PROXY"',
    ...[...restored, ...Object.entries(ours)].map(([name, value]) =>
      value === undefined ? `unset ${name}` : `export ${name}=${shellQuote(value)}`,
    ),
    ...(env.JAVA_TOOL_OPTIONS
      ? [`export JAVA_TOOL_OPTIONS="$JAVA_TOOL_OPTIONS "${shellQuote(env.JAVA_TOOL_OPTIONS)}`]
      : []),
    ...(isHangUpIgnored() ? ["trap '' HUP"] : []),
    'exec "$@"',
  ].join('\n');
}
