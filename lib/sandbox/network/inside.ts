// What the agent finds on its own network: a proxy, a name server, and a listener on each port that leads out.
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { closeSync } from 'node:fs';
import type { Server, Socket } from 'node:net';
import { messageOf } from '../../common/errors.ts';
import { isInRange } from '../../rules/egress/address.ts';
import { isAddress, LOOPBACK_HOSTS } from '../../rules/egress/host.ts';
import { judgeHost } from '../../rules/egress/judge.ts';
import type { Destination } from '../../rules/egress/types.ts';
import { answerQuery } from './dns.ts';
import type { Gate } from './gate.ts';
import { NAME_RANGE, Names } from './names.ts';
import type { Namespace } from './namespace.ts';
import { PROXY_PORT } from './settings.ts';
import { addAddress, bindSocket } from './socket-calls.ts';
import { tunnel } from './tunnel.ts';
import { turnAway } from './turn-away.ts';

/** These are heard whatever the rules say, so that a refusal is explained and counted. */
const USUAL_PORTS = [22, 80, 443];

export class Inside {
  readonly #gate: Gate;
  readonly #namespace: Namespace;
  readonly #ownPorts: readonly number[];
  readonly #names = new Names();
  readonly #nameServer = createSocket('udp4');
  readonly #listeners = new Map<number, Server>();
  readonly #addresses = new Set<string>();
  #control: number | undefined;
  #proxy: Promise<(client: Socket) => void> | undefined;
  #isClosed = false;

  /** `ownPorts` are left to the agent's own servers. */
  constructor(gate: Gate, namespace: Namespace, ownPorts: readonly number[]) {
    this.#gate = gate;
    this.#namespace = namespace;
    this.#ownPorts = ownPorts;
  }

  async open(): Promise<void> {
    this.#control = await this.#namespace.take('tcp');
    this.#addAddress(NAME_RANGE.address, NAME_RANGE.mask);
    const fd = await this.#bound('udp', '127.0.0.1', 53);
    this.#nameServer.on('message', (query, { address, port }) => {
      const answer = answerQuery(query, (name) => this.#names.addressOf(name));
      if (answer && port > 0) this.#nameServer.send(answer, port, address);
    });
    this.#nameServer.on('error', () => {}).bind({ fd, exclusive: true });
    const [problem] = await this.followRules();
    if (problem) throw new Error(problem);
  }

  /** Opens and closes listeners to match the rules, and says which could not be opened. One call at a time. */
  async followRules(): Promise<string[]> {
    const { named } = this.#gate.rules;
    const outward = [...USUAL_PORTS, ...named.map(({ port }) => port)].filter((port) => !this.#ownPorts.includes(port));
    const ports = new Set([PROXY_PORT, ...this.#gate.leasePorts, ...outward]);
    for (const [port, listener] of this.#listeners)
      if (!ports.has(port) && this.#listeners.delete(port)) listener.close();
    for (const { pattern } of named) if (needsAddress(pattern)) this.#addAddress(pattern, '255.255.255.255');
    const problems: string[] = [];
    for (const port of ports) {
      if (this.#listeners.has(port)) continue;
      await this.#listen(port).catch((error) =>
        problems.push(`cannot listen on port ${port} in the sandbox: ${messageOf(error)}`),
      );
    }
    return problems;
  }

  close(): void {
    if (this.#isClosed) return;
    this.#isClosed = true;
    for (const listener of [this.#nameServer, ...this.#listeners.values()]) listener.close();
    if (this.#control !== undefined) closeSync(this.#control);
    this.#control = undefined;
  }

  async #listen(port: number): Promise<void> {
    const fd = await this.#bound('tcp', '0.0.0.0', port);
    const listener = this.#gate.listener((client) =>
      this.#serve(client, port).catch((error) => turnAway(client, port, error)),
    );
    this.#listeners.set(port, listener);
    await once(listener.listen({ fd, exclusive: true }), 'listening');
  }

  async #serve(client: Socket, port: number): Promise<void> {
    const address = client.localAddress ?? '';
    if (port !== 80 && !(port === PROXY_PORT && address === '127.0.0.1'))
      return tunnel(this.#gate, client, this.#destination(address, port));
    this.#proxy ??= import('./proxy.ts').then(({ createProxy }) => createProxy(this.#gate));
    (await this.#proxy)(client);
  }

  /** A connection to the loopback does not tell by which of its names it was asked for. */
  #destination(address: string, port: number): Destination {
    if (address !== '127.0.0.1') return { host: this.#names.nameAt(address) ?? address, port };
    const host = LOOPBACK_HOSTS.find((each) => {
      const verdict = judgeHost(this.#gate.rules, { host: each, port });
      return verdict.allowed && verdict.exact;
    });
    return { host: host ?? 'localhost', port };
  }

  async #bound(kind: 'tcp' | 'udp', address: string, port: number): Promise<number> {
    const fd = await this.#namespace.take(kind);
    try {
      if (this.#isClosed) throw new Error('the sandbox has ended');
      bindSocket(fd, address, port);
      return fd;
    } catch (error) {
      closeSync(fd);
      throw error;
    }
  }

  #addAddress(address: string, mask: string): void {
    if (this.#control === undefined || this.#addresses.has(address)) return;
    addAddress(this.#control, this.#addresses.add(address).size, address, mask);
  }
}

/** An IPv4 address in a rule becomes the sandbox's own, so that a connection to it finds a listener. */
function needsAddress(pattern: string): boolean {
  const cannotBeAdded = ['0.0.0.0/8', '127.0.0.0/8', '224.0.0.0/3'];
  return isAddress(pattern) && !pattern.includes(':') && !cannotBeAdded.some((range) => isInRange(pattern, range));
}
