// What Node cannot do with a socket that it did not make. The layouts are those of 64-bit Linux.
import { getSystemErrorName } from 'node:util';
import { errno, libc } from '../../system/libc.ts';

const AF_UNIX = 1;
const AF_INET = 2;
const SOCK_STREAM = 1;
const SOCK_DGRAM = 2;
const NONBLOCK_CLOEXEC = 0o4000 | 0o2000000;
const SOL_SOCKET = 1;
const SO_REUSEADDR = 2;
const SCM_RIGHTS = 1;
const SOL_IP = 0;
const IP_FREEBIND = 15;
const MSG_CMSG_CLOEXEC = 0x40000000;
const SIOCSIFADDR = 0x8916;
const SIOCSIFNETMASK = 0x891c;

const socket = libc<[number, number, number]>('int socket(int, int, int)');
const socketpair = libc<[number, number, number, Int32Array]>('int socketpair(int, int, int, void *)');
const setsockopt = libc<[number, number, number, Int32Array, number]>(
  'int setsockopt(int, int, int, void *, unsigned int)',
);
const bind = libc<[number, Buffer, number]>('int bind(int, void *, unsigned int)');
const connect = libc<[number, Buffer, number]>('int connect(int, void *, unsigned int)');
const ioctl = libc<[number, number, 'void *', Buffer]>('int ioctl(int, unsigned long, ...)');
const sendmsg = libc<[number, Buffer, number]>('long sendmsg(int, void *, int)');
const recvmsg = libc<[number, Buffer, number]>('long recvmsg(int, void *, int)');
/** Moving nothing, it tells where a buffer is. */
const memmove = libc<[Buffer, Buffer, 0], number | bigint>('uintptr_t memmove(void *, void *, size_t)');

export function makeSocket(kind: 'tcp' | 'udp'): number {
  return checked('socket', socket(AF_INET, (kind === 'tcp' ? SOCK_STREAM : SOCK_DGRAM) | NONBLOCK_CLOEXEC, 0));
}

export function makeChannel(): [number, number] {
  const ends = new Int32Array(2);
  checked('socketpair', socketpair(AF_UNIX, SOCK_DGRAM | NONBLOCK_CLOEXEC, 0, ends));
  const [one = -1, other = -1] = ends;
  return [one, other];
}

/** The address need not exist yet: the sandbox may still be bringing its loopback up. */
export function bindSocket(fd: number, address: string, port: number): void {
  checked('setsockopt', setsockopt(fd, SOL_IP, IP_FREEBIND, Int32Array.of(1), 4));
  checked('setsockopt', setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, Int32Array.of(1), 4));
  checked('bind', bind(fd, socketAddress(address, port), 16));
}

/** The first read or write tells how it went. */
export function startConnecting(fd: number, address: string, port: number): void {
  connect(fd, socketAddress(address, port), 16);
}

/** Gives the loopback of the socket's namespace one more address, or range. Each takes an `alias` of its own. */
export function addAddress(fd: number, alias: number, address: string, mask: string): void {
  const request = (value: string) =>
    Buffer.concat([Buffer.from(`lo:${alias}`.padEnd(16, '\0')), socketAddress(value, 0)], 40);
  checked('ioctl', ioctl(fd, SIOCSIFADDR, 'void *', request(address)));
  checked('ioctl', ioctl(fd, SIOCSIFNETMASK, 'void *', request(mask)));
}

export function sendDescriptors(channel: number, fds: readonly number[]): void {
  const { header, control } = message(fds.length);
  control.writeUInt32LE(control.length, 0);
  control.writeInt32LE(SOL_SOCKET, 8);
  control.writeInt32LE(SCM_RIGHTS, 12);
  for (const [index, fd] of fds.entries()) control.writeInt32LE(fd, 16 + 4 * index);
  checked('sendmsg', sendmsg(channel, header, 0));
}

/** They must have been sent already. Fewer come when this process has too many files open. */
export function receiveDescriptors(channel: number, count: number): number[] {
  const { header, control } = message(count);
  checked('recvmsg', recvmsg(channel, header, MSG_CMSG_CLOEXEC));
  return Array.from({ length: (control.readUInt32LE(0) - 16) / 4 }, (_, index) => control.readInt32LE(16 + 4 * index));
}

/** A `msghdr` with no data, followed by the one `cmsghdr` that it points to. */
function message(descriptors: number): { header: Buffer; control: Buffer } {
  const header = Buffer.from(new ArrayBuffer(56 + 16 + 4 * descriptors));
  const control = header.subarray(56);
  header.writeBigUInt64LE(BigInt(memmove(control, control, 0)), 32);
  header.writeUInt32LE(control.length, 40);
  return { header, control };
}

function socketAddress(address: string, port: number): Buffer {
  return Buffer.concat([Buffer.from([AF_INET, 0, port >> 8, port & 255, ...address.split('.').map(Number)])], 16);
}

function checked(call: string, result: number): number {
  if (result >= 0) return result;
  const code = getSystemErrorName(-errno());
  throw Object.assign(new Error(`${call} failed (${code})`), { code });
}
