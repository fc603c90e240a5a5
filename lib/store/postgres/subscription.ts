import pg from 'pg';
import { clientConfig, ignore } from './connection.ts';

/** A connection of its own that listens on one channel. What is sent while it is broken is lost. */
export class Subscription {
  readonly #url: string;
  readonly #channel: string;
  #client: pg.Client | undefined;

  constructor(url: string, channel: string) {
    this.#url = url;
    this.#channel = channel;
  }

  /** Connects if need be. LISTEN is harmless to repeat, and so doubles as the test of a connection that is there. */
  async keep(hear: (payload: string) => void): Promise<void> {
    try {
      if (this.#client === undefined) {
        this.#client = new pg.Client(clientConfig(this.#url));
        this.#client.on('error', ignore).on('notification', ({ payload = '' }) => hear(payload));
        await this.#client.connect();
      }
      await this.#client.query(`LISTEN ${this.#channel}`);
    } catch (error) {
      this.close();
      throw error;
    }
  }

  /** A polite goodbye would wait for ever on a connection that hangs. */
  close(): void {
    this.#client?.connection.stream.destroy();
    this.#client = undefined;
  }
}
