import koffi from 'koffi';

let library: ReturnType<typeof koffi.load> | undefined;

/** Declares a C library function by its prototype. It is looked up at the first call, so it may be one system's only. */
export function libc<Args extends unknown[], Result = number>(prototype: string): (...args: Args) => Result {
  let call: ((...args: Args) => Result) | undefined;
  return (...args) => {
    library ??= koffi.load(null);
    call ??= library.func(prototype) as unknown as (...args: Args) => Result;
    return call(...args);
  };
}

/** The C library's `errno` after the last call. */
export function errno(): number {
  return koffi.errno();
}
