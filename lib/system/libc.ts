import { createRequire } from 'node:module';

type Koffi = typeof import('koffi');

let loaded: { koffi: Koffi; library: ReturnType<Koffi['load']> } | undefined;

function load() {
  if (loaded === undefined) {
    const koffi: Koffi = createRequire(import.meta.url)('koffi');
    loaded = { koffi, library: koffi.load(null) };
  }
  return loaded;
}

/** Declares a C library function by its prototype. Nothing is loaded until the first call. */
export function libc<Args extends unknown[], Result = number>(prototype: string): (...args: Args) => Result {
  let call: ((...args: Args) => Result) | undefined;
  return (...args) => {
    call ??= load().library.func(prototype) as unknown as (...args: Args) => Result;
    return call(...args);
  };
}

/** The C library's `errno` after the last call. */
export function errno(): number {
  return load().koffi.errno();
}
