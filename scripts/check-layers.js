// Imports in lib/ go one way along LAYERS, and the pure layers touch no file, network, clock or environment.
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative, resolve, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import ts from 'typescript';

const PURE = ['adapters', 'admission', 'acl', 'credentials', 'common'];
const LAYERS = [
  ...['cli', 'index.ts'],
  ...['launcher', 'deploy', 'server', 'client', 'mcp', 'broker', 'api', 'runner'],
  ...['supervisor', 'pipeline'],
  ...['policy', 'audit', 'secrets', 'sandbox', 'store', 'system'],
  ...PURE,
];
const PURE_PACKAGES = ['node:path', 'node:util', 'micromatch', 'ms', 'fastest-levenshtein'];
const IMPURE_GLOBALS = /\bprocess\.\w+|\bDate\.now\b|\bnew Date\(\)|\bMath\.random\b|\bfetch\(|\bsetTimeout\(/;
const STARTS_PROGRAMS = ['execa', 'node:child_process'];
const MAY_START_PROGRAMS = ['runner/start-agent.ts', 'system/helper-program.ts'];

const lib = process.argv[2] ?? fileURLToPath(new URL('../lib', import.meta.url));
const files = readdirSync(lib, { recursive: true }).filter((file) => file.endsWith('.ts'));
const faults = files.flatMap((file) => faultsOf(file).map((fault) => `lib/${file}: ${fault}`));
for (const fault of faults) console.error(fault);
console.log(`layers: ${files.length} files, ${faults.length} faults`);
process.exitCode = faults.length > 0 ? 1 : 0;

function faultsOf(file) {
  const layer = layerOf(file);
  if (!LAYERS.includes(layer)) return ['is in no layer'];
  const source = readFileSync(join(lib, file), 'utf8');
  const faults = ts.preProcessFile(source).importedFiles.flatMap(({ fileName }) => importFaults(file, fileName));
  const impure = PURE.includes(layer) && IMPURE_GLOBALS.exec(source);
  return impure ? [...faults, `a pure layer uses ${impure[0]}`] : faults;
}

function importFaults(file, specifier) {
  const layer = layerOf(file);
  if (specifier.startsWith('.')) {
    const target = layerOf(relative(lib, resolve(lib, dirname(file), specifier)));
    return LAYERS.indexOf(target) < LAYERS.indexOf(layer) ? [`imports upward from ${target}`] : [];
  }
  if (PURE.includes(layer) && !PURE_PACKAGES.includes(specifier)) return [`a pure layer imports ${specifier}`];
  if (STARTS_PROGRAMS.includes(specifier) && !MAY_START_PROGRAMS.includes(file)) return [`imports ${specifier}`];
  if (specifier === 'koffi' && layer !== 'system') return ['makes native calls outside system/'];
  return [];
}

function layerOf(file) {
  return file.split(sep)[0];
}
