// Stands in for koffi's loader, and loads the binary that it would.
const { familySync, MUSL } = require('./libc-family.cjs');

const { platform, arch } = process;
const folder = `${familySync() === MUSL ? 'musl' : platform}_${arch === 'arm' ? 'armhf' : arch}`;
const { load, errno } = require(`@koromix/koffi-${platform}-${arch}/${folder}/koffi.node`);

module.exports = { load, errno };
