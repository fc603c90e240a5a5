// A real PostgreSQL on a throwaway directory and a loopback port.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import pg from 'pg';
import { findProgram } from '../../lib/system/find-program.ts';
import { freePort } from './network.ts';
import { until } from './world.ts';

/** Debian keeps the server's programs off PATH. */
const DEBIAN = '/usr/lib/postgresql';
const folders = existsSync(DEBIAN) ? readdirSync(DEBIAN).map((version) => join(DEBIAN, version, 'bin')) : [];
const initdb = findProgram('initdb', [process.env.PATH, ...folders].join(':'));

export const POSTGRES = { what: 'PostgreSQL', met: initdb !== undefined };
export const PASSWORD = 'made-up/database#password';

/** It refuses to run as root. */
const ACCOUNT = process.getuid() === 0 ? { uid: 65534, gid: 65534 } : {};

export class Postgres {
  #directory = mkdtempSync('/tmp/bs-pg-');
  #options = { ...ACCOUNT, cwd: this.#directory, env: {}, stdio: 'ignore' };
  #settings;
  #server;
  port;

  /** Without `fsync`, a commit still outlasts a crash of the server, though not of the machine. */
  static async start(settings = { fsync: 'off' }) {
    const postgres = new Postgres(settings);
    postgres.port = await freePort();
    await postgres.resume();
    return postgres;
  }

  constructor(settings) {
    this.#settings = { listen_addresses: '127.0.0.1', unix_socket_directories: '', ...settings };
    writeFileSync(join(this.#directory, 'password'), PASSWORD);
    if (ACCOUNT.uid) chownSync(this.#directory, ACCOUNT.uid, ACCOUNT.gid);
    const access = ['--username=fleet', '--pwfile=password', '--auth=scram-sha-256'];
    execFileSync(initdb, ['--no-sync', '--no-locale', '--encoding=UTF8', ...access, 'data'], this.#options);
  }

  url({ port = this.port, password = PASSWORD, database = 'postgres' } = {}) {
    return `postgres://fleet:${encodeURIComponent(password)}@127.0.0.1:${port}/${database}`;
  }

  async query(text, params) {
    const client = new pg.Client({ connectionString: this.url(), ssl: false }).on('error', () => {});
    await client.connect();
    return (await client.query(text, params).finally(() => client.end())).rows;
  }

  async resume() {
    const settings = Object.entries({ ...this.#settings, port: this.port }).map(
      ([name, value]) => `--${name}=${value}`,
    );
    this.#server = spawn(join(dirname(initdb), 'postgres'), ['-D', 'data', ...settings], this.#options);
    await until(() => this.query('SELECT 1').catch(() => false), 'PostgreSQL to start');
  }

  /** Ends it with no checkpoint, so that the next start has to recover. */
  async crash() {
    if (this.#server.kill('SIGQUIT')) await once(this.#server, 'exit');
  }

  async close() {
    await this.crash();
    rmSync(this.#directory, { recursive: true, force: true });
  }
}
