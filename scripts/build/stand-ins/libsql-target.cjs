// Stands in for the package with which libsql names its binary.
const { familySync, MUSL } = require('./libc-family.cjs');

exports.currentTarget = () => {
  const { platform, arch } = process;
  if (platform !== 'linux') return `${platform}-${arch}`;
  return `linux-${arch}-${familySync() === MUSL ? 'musl' : 'gnu'}${arch === 'arm' ? 'eabihf' : ''}`;
};
