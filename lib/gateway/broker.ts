import type { IncomingMessage, ServerResponse } from 'node:http';
import { unescape as decodePath } from 'node:querystring';
import { setTimeout as delay } from 'node:timers/promises';
import type { Dispatcher } from 'undici';
import { asSupervisorError, ERROR_KINDS, SupervisorError } from '../common/errors.ts';
import type { Supervisor } from '../sessions/supervisor.ts';
import { Allowances, type Share } from './allowance.ts';
import { createDispatcher } from './dispatcher.ts';
import { BROKER_PATH } from './grant.ts';
import { judgeRequest } from './judge.ts';
import { Lessees } from './lessees.ts';
import { Meter } from './meter/meter.ts';
import { countRelayed } from './records.ts';
import { relay } from './relay.ts';
import { SERVICES, type Service } from './services.ts';

const ADDRESS = new RegExp(`^${BROKER_PATH}([^/?]+-[0-9a-f]{8})/([a-z]+)(/.*)$`);

/** A request is counted once it is well on its way, so that the write delays neither it nor a quick answer. */
const COUNT_AFTER_MS = 20;

/** Stands between agents and model providers. It owns the connections to them, and an idle one keeps no process alive. */
export class Broker {
  readonly #supervisor: Supervisor;
  readonly #lessees: Lessees;
  readonly #meter: Meter;
  readonly #allowances = new Allowances();
  #dispatcher: Dispatcher | undefined;

  constructor(supervisor: Supervisor) {
    this.#supervisor = supervisor;
    this.#lessees = new Lessees(supervisor);
    this.#meter = new Meter(supervisor);
  }

  /** Answers a request under `BROKER_PATH`, in its provider's own shape if it goes no further. */
  async answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { id, service, target } = addressOf(request.url ?? '');
    const { leases, location } = this.#supervisor;
    let share: Share | undefined;
    let hasEnded = false;
    // A request that is itself the first to find its lease ended is answered, and not cut.
    const cut = () => {
      hasEnded = true;
      if (share) response.destroy();
    };
    // Before the lease is looked at, so that its end cannot fall between the two.
    leases.on(id, cut);
    try {
      // Codex tries a WebSocket first, and on this status alone falls back to HTTP.
      if (request.headers.upgrade === 'websocket') return sendError(response, service, 426, 'only HTTP is relayed');
      const lessee = await this.#lessees.authenticate(id, request.headers);
      share = this.#allowances.open(lessee.root);
      if (hasEnded) return cut();
      this.#dispatcher ??= createDispatcher(location.env);
      const incoming = { id, service, target, request, lessee, share, hasGone: () => response.destroyed };
      const outgoing = await judgeRequest(this.#supervisor, this.#meter, incoming);
      const { tab } = outgoing;
      const relayed = relay(this.#dispatcher, outgoing, response, tab?.answer).finally(tab?.settle);
      await Promise.race([relayed.catch(() => {}), delay(COUNT_AFTER_MS)]);
      await Promise.all([relayed, countRelayed(this.#supervisor, incoming, outgoing.models)]);
    } catch (error) {
      if (!response.headersSent) sendFailure(response, service, asSupervisorError(error));
    } finally {
      share?.release();
      leases.off(id, cut);
    }
  }
}

function addressOf(url: string): { id: string; service: Service; target: string } {
  const [, id, name, target] = ADDRESS.exec(url) ?? [];
  const service = SERVICES.find((each) => each.id === name);
  if (id && service && target) return { id: decodePath(id), service, target };
  throw new SupervisorError('not_found', 'the broker has no such address');
}

function sendFailure(response: ServerResponse, service: Service, { code, message, hint }: SupervisorError): void {
  const status = code === 'refused' ? service.refusalStatus : ERROR_KINDS[code].status;
  // What is left of an oversized body is not worth reading.
  if (code === 'too_large') response.setHeader('connection', 'close');
  sendError(response, service, status, hint ? `${message} (${hint})` : message);
}

function sendError(response: ServerResponse, service: Service, status: number, message: string): void {
  const body = service.errorBody(status, `bernstein-supervisor: ${message}`);
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
}
