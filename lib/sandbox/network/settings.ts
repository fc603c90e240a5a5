// What points an agent's programs at the network that it is given.
import type { Variables } from '../../common/environment.ts';

/** The port is the sandbox's own, and one that only root could want. */
export const PROXY_PORT = 911;

/** Programs work without these, but only a proxy can tell them why a host is refused. */
export function proxyVariables(): Variables {
  const url = `http://127.0.0.1:${PROXY_PORT}`;
  const direct = 'localhost,127.0.0.1,::1,0.0.0.0';
  return { HTTP_PROXY: url, HTTPS_PROXY: url, NO_PROXY: direct, http_proxy: url, https_proxy: url, no_proxy: direct };
}

/** The runner's proxy on the host's loopback. A plan has the port 0, since only the runner can learn it. */
export function relayUrl(password: string, port = 0): string {
  return `http://agent:${password}@127.0.0.1:${port}`;
}
