// The only place where a connection leaves on an agent's behalf.
import { lookup } from 'node:dns/promises';
import { createServer, type Server, type Socket } from 'node:net';
import { networkInterfaces } from 'node:os';
import type { Environment } from '../../common/environment.ts';
import { RefusedError } from '../../common/errors.ts';
import { explainRefusal } from '../../rules/egress/explain.ts';
import { canonicalHost, isAddress, LOOPBACK_HOSTS } from '../../rules/egress/host.ts';
import { compileRules, type EgressRules, judgeAddress, judgeHost } from '../../rules/egress/judge.ts';
import type { Destination, EgressRow, Reason, RuleSet, Verdict } from '../../rules/egress/types.ts';
import { connected, dialAddresses, dialUpstream, tunnelThrough } from './dial.ts';
import { Tally } from './tally.ts';
import { type Upstream, type Upstreams, upstreamsIn } from './upstream.ts';

export interface GateOptions {
  /** All of them must allow. */
  rules: readonly RuleSet[];
  /** The ports on the host's loopback at which the lease API and the broker listen. No rule closes them. */
  leasePorts?: readonly number[];
  /** The operator's environment, for its proxy. */
  hostEnv: Environment;
  /**
   * Takes over the tunnels to a destination that the rules allow. The handler gets the agent's socket, paused, with a TLS
   * hello that names the host waiting to be read. Plain HTTP to such a destination is refused.
   */
  intercept?: (host: string, port: number) => ((client: Socket) => void) | undefined;
}

/** An open connection, with what is needed to judge it again. */
interface Passage {
  to: Destination;
  addresses: readonly string[];
}

export const MAX_CONNECTIONS = 1024;
const DIAL_TIMEOUT_MS = 30_000;

export class Gate {
  readonly #options: GateOptions;
  readonly #upstreams: Upstreams;
  readonly #tally = new Tally();
  readonly #clients = new Set<Socket>();
  readonly #passages = new Map<Socket, Passage>();
  #rules: EgressRules;
  #dialling = 0;
  #isClosed = false;

  constructor(options: GateOptions) {
    this.#options = options;
    this.#upstreams = upstreamsIn(options.hostEnv);
    this.#rules = compileRules(options.rules);
  }

  get rules(): EgressRules {
    return this.#rules;
  }

  get leasePorts(): readonly number[] {
    return this.#options.leasePorts ?? [];
  }

  rows(): EgressRow[] {
    return this.#tally.rows();
  }

  /** Cuts every open connection that the new rules would refuse. */
  setRules(sets: readonly RuleSet[]): void {
    this.#rules = compileRules(sets);
    const own = ownAddresses();
    for (const [socket, passage] of this.#passages) if (!this.#judge(passage, own).allowed) socket.destroy();
  }

  close(): void {
    this.#isClosed = true;
    for (const socket of [...this.#clients, ...this.#passages.keys()]) socket.destroy();
  }

  /** A server whose connections are the gate's to cut. Each is handed on paused, or dropped when there are too many. */
  listener(serve: (client: Socket) => void): Server {
    const admit = (client: Socket) => {
      client.on('error', () => {});
      if (this.#isClosed || this.#clients.size >= MAX_CONNECTIONS) return void client.destroy();
      this.#clients.add(client.once('close', () => this.#clients.delete(client)));
      serve(client);
    };
    return createServer({ allowHalfOpen: true, noDelay: true, pauseOnConnect: true }, admit).on('error', () => {});
  }

  isLease({ host, port }: Destination): boolean {
    return LOOPBACK_HOSTS.includes(host) && this.leasePorts.includes(port);
  }

  /** Throws unless the rules allow what was asked for. */
  check(to: Destination): void {
    this.#require(to, this.#judge({ to, addresses: [] }, []));
  }

  /** Counts a refusal, and gives the error that explains it. */
  refusal(to: Destination, reason: Reason): RefusedError {
    this.#tally.count(to, 'refused', reason);
    return new RefusedError(explainRefusal(to, reason));
  }

  interceptor({ host, port }: Destination): ((client: Socket) => void) | undefined {
    const handler = this.#options.intercept?.(host, port);
    if (handler === undefined) return undefined;
    return (client) => {
      const passage = { to: { host, port }, addresses: [] };
      this.#pass(passage, []);
      handler(this.#track(client, passage));
    };
  }

  /** A connection to a destination, if the rules allow it, and for as long as they do. */
  async dial(to: Destination): Promise<Socket> {
    return (await this.open(to, false)).socket;
  }

  /** With `isPlain`, a socket that comes with an `upstream` leads to that proxy, and takes a request with a whole URL. */
  async open(to: Destination, isPlain: boolean): Promise<{ socket: Socket; upstream: Upstream | undefined }> {
    this.check(to);
    // Requests can be pipelined, so the agent's own connections do not bound these.
    if (this.#dialling + this.#passages.size >= 2 * MAX_CONNECTIONS) throw new Error('too many connections are open');
    const upstream = this.#upstreams(to, isPlain);
    this.#dialling++;
    const found = await this.#resolve(to, upstream).finally(() => this.#dialling--);
    const own = this.#isExact(to) ? [] : ownAddresses();
    const usable = found.filter((address) => this.#judge({ to, addresses: [address] }, own).allowed);
    const passage = { to, addresses: usable.length > 0 ? usable : found };
    this.#pass(passage, own);

    const socket = this.#track(upstream ? await dialUpstream(upstream) : dialAddresses(usable, to.port), passage);
    const timer = setTimeout(() => socket.destroy(new Error('it did not answer in time')), DIAL_TIMEOUT_MS);
    try {
      await connected(socket);
      if (upstream && !isPlain) await tunnelThrough(socket, upstream, to);
      return { socket, upstream };
    } catch (error) {
      socket.destroy();
      throw error;
    } finally {
      clearTimeout(timer);
    }
  }

  /** Behind a proxy this machine may know no outside name. There a lookup serves only to refuse what is plainly private. */
  async #resolve(to: Destination, upstream: Upstream | undefined): Promise<string[]> {
    if (this.isLease(to)) return ['127.0.0.1'];
    if (isAddress(to.host)) return [to.host];
    if (upstream && this.#isExact(to)) return [];
    try {
      const answers = await lookup(to.host, { all: true });
      return answers.flatMap(({ address }) => canonicalHost(address) ?? []);
    } catch (error) {
      if (upstream) return [];
      // The query has left, so it is counted.
      this.#pass({ to, addresses: [] }, []);
      throw error;
    }
  }

  #judge({ to, addresses }: Passage, own: readonly string[]): Verdict {
    if (this.isLease(to)) return { allowed: true, exact: true, unlisted: false };
    const verdicts = addresses.map((address) => judgeAddress(this.#rules, to, address, own));
    return verdicts.find(({ allowed }) => !allowed) ?? judgeHost(this.#rules, to);
  }

  #isExact(to: Destination): boolean {
    const verdict = this.#judge({ to, addresses: [] }, []);
    return verdict.allowed && verdict.exact;
  }

  #pass(passage: Passage, own: readonly string[]): void {
    const { unlisted } = this.#require(passage.to, this.#judge(passage, own));
    if (!this.isLease(passage.to)) this.#tally.count(passage.to, 'allowed', unlisted ? 'unlisted' : undefined);
  }

  #require(to: Destination, verdict: Verdict): Extract<Verdict, { allowed: true }> {
    if (!verdict.allowed) throw this.refusal(to, verdict.reason);
    return verdict;
  }

  /** The rules may have changed since it was judged. */
  #track(socket: Socket, passage: Passage): Socket {
    socket.on('error', () => {});
    if (this.#isClosed || socket.destroyed || !this.#judge(passage, []).allowed) return socket.destroy();
    this.#passages.set(socket, passage);
    return socket.once('close', () => this.#passages.delete(socket));
  }
}

function ownAddresses(): string[] {
  return Object.values(networkInterfaces()).flatMap((list = []) =>
    list.flatMap(({ address }) => canonicalHost(address) ?? []),
  );
}
