import { closeSync, fstatSync, statSync } from 'node:fs';
import { constants } from 'node:os';
import { getSystemErrorName } from 'node:util';
import { errno, libc } from './libc.ts';

const ioctl = libc<[number, number]>('int ioctl(int, unsigned long)');
const unshare = libc<[number]>('int unshare(int)');
const setns = libc<[number, number]>('int setns(int, int)');
const umount = libc<[string, number]>('int umount2(const char *, int)');
// The C library is older than these calls on many systems. Their numbers are the same on every processor.
const openTree = libc<[428, number, string, number]>('long syscall(long, long, const char *, long)');
const moveMount = libc<[429, number, '', number, '', number]>(
  'long syscall(long, long, const char *, long, const char *, long)',
);
const openAt2 = libc<[437, number, string, BigUint64Array, 24]>('long syscall(long, long, const char *, void *, long)');
const setAttributes = libc<[442, number, '', number, BigUint64Array, 32]>(
  'long syscall(long, long, const char *, long, void *, long)',
);

const NS_GET_USERNS = 0xb701;
const CLONE_NEWNS = 0x20000;
const AT = { cwd: -100, emptyPath: 0x1000, recursive: 0x8000 };
const OPEN_TREE_CLONE = 1;
const BY_DESCRIPTORS = 0x44;
const DETACH_WITHOUT_FOLLOWING = 0xa;
/** `struct open_how`: O_PATH, and RESOLVE_NO_SYMLINKS. */
const NO_LINKS = BigUint64Array.of(0o10000000n, 0n, 4n);
const ATTRIBUTE = { readOnly: 1n, noSetuidOrDevices: 6n };
const MS_PRIVATE = 1n << 18n;

/** With no source, the path is mounted on itself. `replaces` first takes away the mount that is there. */
export type NewMount = { path: string; source?: string; writable: boolean; replaces?: boolean };

/** A descriptor for the user namespace that owns this namespace, or none if that is our own. */
export function ownerOfNamespace(namespace: number): [number] | [] {
  const owner = checked(ioctl(namespace, NS_GET_USERNS), 'the namespace');
  if (!isOwnNamespace(owner, 'user')) return [owner];
  closeSync(owner);
  return [];
}

export function isOwnNamespace(fd: number, kind: 'net' | 'user'): boolean {
  return fstatSync(fd).ino === statSync(`/proc/self/ns/${kind}`).ino;
}

/**
 * Adds mounts to another mount namespace, from sources in this one. It needs Linux 5.12. The process is left in that
 * namespace, whose files are not to be trusted, so all that it may do afterwards is exit.
 */
export function mountInto(namespace: number, mounts: readonly NewMount[]): void {
  // A mount can be copied only from a namespace that this process has power over.
  checked(unshare(CLONE_NEWNS), 'the namespace');
  const sources = mounts.map(({ source }) => (source === undefined ? undefined : copyOf(source)));
  checked(setns(namespace, CLONE_NEWNS), 'the namespace');
  mounts.forEach(({ path, source, writable, replaces }, index) => {
    const tree = source === undefined ? copyOf(path) : sources[index];
    if (tree === undefined) return;
    if (replaces) umount(path, DETACH_WITHOUT_FOLLOWING);
    const target = open(path);
    if (target === undefined) return;
    const set = ATTRIBUTE.noSetuidOrDevices | (writable ? 0n : ATTRIBUTE.readOnly);
    checked(setAttributes(442, tree, '', AT.emptyPath, BigUint64Array.of(set, 0n, MS_PRIVATE, 0n), 32), path);
    if (moveMount(429, tree, '', target, '', BY_DESCRIPTORS) < 0 && !isGone()) checked(-1, path);
    closeSync(tree);
    closeSync(target);
  });
}

function copyOf(path: string): number | undefined {
  const fd = open(path);
  if (fd === undefined) return undefined;
  const tree = checked(openTree(428, fd, '', OPEN_TREE_CLONE | AT.emptyPath | AT.recursive), path);
  closeSync(fd);
  return tree;
}

function open(path: string): number | undefined {
  const fd = openAt2(437, AT.cwd, path, NO_LINKS, 24);
  return fd < 0 && isGone() ? undefined : checked(fd, path);
}

/** What has gone again needs no mount. */
function isGone(): boolean {
  return errno() === constants.errno.ENOENT;
}

function checked(result: number, what: string): number {
  if (result < 0) throw new Error(`${getSystemErrorName(-errno())} at ${what}`);
  return result;
}
