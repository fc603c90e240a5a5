import { once } from 'node:events';
import type { AddressInfo, Socket } from 'node:net';
import { errnoOf, messageOf, SupervisorError } from '../../common/errors.ts';
import type { Destination, EgressRow, RuleSet } from '../../rules/egress/types.ts';
import { Gate, type GateOptions } from './gate.ts';
import { publishPort } from './inbound.ts';
import { Inside } from './inside.ts';
import { Namespace } from './namespace.ts';

export interface NetworkOptions extends GateOptions {
  /** The agent's own servers, to be reached from the host's loopback. */
  ports?: readonly number[];
  onWarning?: (warning: string) => void;
}

/** One agent's ways out, served by its runner. */
export class Network {
  readonly #options: NetworkOptions;
  readonly #gate: Gate;
  readonly #resources: { close(): unknown }[] = [];
  #inside: Inside | undefined;
  #changes: Promise<unknown> = Promise.resolve();
  #isClosed = false;

  constructor(options: NetworkOptions) {
    this.#options = options;
    this.#gate = new Gate(options);
  }

  /** Serves the network namespace of the process `pid`. The agent must not be let start unless this succeeds. */
  async attach(pid: number, nsenter: string): Promise<void> {
    const { ports = [], onWarning } = this.#options;
    try {
      const namespace = this.#own(new Namespace(pid, nsenter));
      const inside = this.#own(new Inside(this.#gate, namespace, ports));
      this.#inside = inside;
      await this.#inTurn(() => inside.open());
      // Another agent with the same profile may hold a port, which is no reason to stop this one.
      for (const port of ports)
        await publishPort(this.#gate, namespace, port).then(
          (listener) => this.#own(listener),
          (error) =>
            onWarning?.(
              `port ${port} of the sandbox is not published, since the host's cannot be opened (${errnoOf(error)})`,
            ),
        );
    } catch (error) {
      this.close();
      throw new SupervisorError('failed', `cannot set up the sandbox's network: ${messageOf(error)}`, { cause: error });
    }
  }

  /** Serves as a proxy on the host's loopback, for an agent whose namespace is not ours, and gives the port. */
  async listen(password: string): Promise<number> {
    const { createProxy } = await import('./proxy.ts');
    const listener = this.#gate.listener(createProxy(this.#gate, password));
    await once(listener.listen({ port: 0, host: '127.0.0.1', exclusive: true }), 'listening');
    return (this.#own(listener).address() as AddressInfo).port;
  }

  /** What the new rules refuse is cut before this returns. The promise waits for new ports to open. */
  setRules(sets: readonly RuleSet[]): Promise<void> {
    this.#gate.setRules(sets);
    return this.#inTurn(async () => {
      const problems = (await this.#inside?.followRules()) ?? [];
      if (!this.#isClosed) for (const problem of problems) this.#options.onWarning?.(problem);
    });
  }

  /** A connection by the same checks as the agent's own, through the operator's proxy if there is one. */
  dial(to: Destination): Promise<Socket> {
    return this.#gate.dial(to);
  }

  rows(): EgressRow[] {
    return this.#gate.rows();
  }

  close(): void {
    this.#isClosed = true;
    this.#gate.close();
    for (const resource of this.#resources.splice(0)) resource.close();
  }

  #own<Resource extends { close(): unknown }>(resource: Resource): Resource {
    if (!this.#isClosed) this.#resources.push(resource);
    else {
      resource.close();
      throw new Error('the sandbox has ended');
    }
    return resource;
  }

  #inTurn(change: () => Promise<void>): Promise<void> {
    const done = this.#changes.then(change);
    this.#changes = done.catch(() => {});
    return done;
  }
}
