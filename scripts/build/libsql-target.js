// Stands in for the package with which libsql names its binary. That one has Node write a whole diagnostic report to
// learn which C library is in use, which costs a fifth of Node's own start-up.
import { readFileSync } from 'node:fs';

export function currentTarget() {
  if (process.platform !== 'linux') return `${process.platform}-${process.arch}`;
  const libc = readFileSync('/proc/self/maps', 'utf8').includes('/ld-musl-') ? 'musl' : 'gnu';
  return `linux-${process.arch}-${libc}${process.arch === 'arm' ? 'eabihf' : ''}`;
}
