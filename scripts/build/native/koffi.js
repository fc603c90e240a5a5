// Stands in for koffi in the command, and loads the binary that its loader would.
import { IS_MUSL, loadBinary } from './binary.js';

const { platform, arch } = process;
const target = `${IS_MUSL ? 'musl' : platform}_${arch === 'arm' ? 'armhf' : arch}`;

export default loadBinary(`@koromix/koffi-${platform}-${arch}`, `${target}/koffi.node`);
