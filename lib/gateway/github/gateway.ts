import type { IncomingMessage, ServerResponse } from 'node:http';
import { createServer, type Server } from 'node:https';
import type { Duplex } from 'node:stream';
import { asSupervisorError, SupervisorError } from '../../common/errors.ts';
import { sendFailure } from './answers.ts';
import type { Authority } from './authority.ts';
import { exchange, type Lease } from './exchange.ts';
import { type Dial, Upstream } from './upstream.ts';

interface GatewayOptions extends Lease {
  authority: Authority;
  upstreams: { github: string; github_api: string };
  dial: Dial;
  /** The roots by which an upstream is trusted, if not Node's own. */
  ca?: string[];
}

/** One connection can carry any number of requests that do not wait for their answers. */
const MAX_REQUESTS = 64;

/** Answers as GitHub for one lease, on the connections that it is handed. It listens nowhere. */
export class GithubGateway {
  readonly #lease: Lease;
  readonly #server: Server;
  readonly #upstreams: { web: Upstream; api: Upstream };
  readonly #sockets = new Set<Duplex>();
  #underWay = 0;

  constructor({ authority: { cert, key }, upstreams, dial, ca, ...lease }: GatewayOptions) {
    this.#lease = lease;
    this.#upstreams = {
      web: new Upstream(upstreams.github, dial, ca),
      api: new Upstream(upstreams.github_api, dial, ca),
    };
    this.#server = createServer({ cert, key, requestTimeout: 0 }, this.#answer.bind(this));
  }

  /** Takes a connection whose next bytes are a TLS hello. */
  accept(socket: Duplex): void {
    this.#sockets.add(socket.on('close', () => this.#sockets.delete(socket)));
    this.#server.emit('connection', socket);
  }

  /** Cuts whatever is under way. */
  close(): void {
    for (const socket of this.#sockets) socket.destroy();
    for (const upstream of Object.values(this.#upstreams)) upstream.close();
  }

  async #answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    if (this.#underWay >= MAX_REQUESTS) {
      const error = new SupervisorError('rate_limited', `at most ${MAX_REQUESTS} requests to GitHub may be under way`);
      return sendFailure(request, response, error);
    }
    this.#underWay += 1;
    const gone = new AbortController();
    // A response that waits behind another is not told when the connection closes.
    const abort = () => gone.abort();
    request.socket.setMaxListeners(0).on('close', abort);
    try {
      await exchange({ ...this.#upstreams, lease: this.#lease, request, response, signal: gone.signal });
    } catch (error) {
      if (response.headersSent) response.destroy();
      else await sendFailure(request, response, asSupervisorError(error));
    } finally {
      // GitHub may answer before it has taken the whole request.
      abort();
      request.unpipe().resume();
      request.socket.off('close', abort);
      this.#underWay -= 1;
    }
  }
}
