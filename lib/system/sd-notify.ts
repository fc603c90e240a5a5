import type { Environment } from '../common/environment.ts';
import { libc } from './libc.ts';

// Node's `dgram` has no Unix sockets.
const socket = libc<[domain: number, type: number, protocol: number]>('int socket(int, int, int)');
const sendto = libc<[fd: number, data: Buffer, length: number, flags: number, address: Buffer, addressLength: number]>(
  'long sendto(int, const void *, size_t, int, const void *, unsigned int)',
);
const close = libc<[fd: number]>('int close(int)');

const AF_UNIX = 1;
const SOCK_DGRAM = 2;

/**
 * Tells systemd a state such as `READY=1`. A failure is no error here: a manager that hears nothing fails the start by
 * itself, and a variable left over in a shell must not keep the supervisor from starting or stopping.
 */
export function notifyServiceManager(env: Environment, state: string): void {
  if (!env.NOTIFY_SOCKET) return;
  const address = socketAddress(env.NOTIFY_SOCKET);
  const message = Buffer.from(state);
  const fd = socket(AF_UNIX, SOCK_DGRAM, 0);
  if (fd < 0) return;
  sendto(fd, message, message.length, 0, address, address.length);
  close(fd);
}

/** Linux's `sockaddr_un`. A leading `@` stands for the NUL byte of an abstract name, whose length must be exact. */
function socketAddress(name: string): Buffer {
  const family = Buffer.from(Uint16Array.of(AF_UNIX).buffer);
  return Buffer.concat([family, Buffer.from(name.replace(/^@/, '\0'))]);
}
