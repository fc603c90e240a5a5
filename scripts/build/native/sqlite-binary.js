// Stands in for node-gyp-build under the bundled SQLite package, which would look for its binary beside the bundle.
import { IS_MUSL, loadBinary } from './binary.js';

const FILE = `prebuilds/${process.platform}-${process.arch}/@photostructure+sqlite.${IS_MUSL ? 'musl' : 'glibc'}.node`;

export default () => loadBinary('@photostructure/sqlite', FILE);
