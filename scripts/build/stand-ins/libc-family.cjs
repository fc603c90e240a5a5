// Stands in for detect-libc, and names the C library that this process has loaded.
const { readFileSync } = require('node:fs');

const linuxFamily = () => (readFileSync('/proc/self/maps', 'utf8').includes('/ld-musl-') ? 'musl' : 'glibc');
const family = process.platform === 'linux' ? linuxFamily() : null;

module.exports = { GLIBC: 'glibc', MUSL: 'musl', familySync: () => family };
