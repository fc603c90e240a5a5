import { maskTokens } from './mask-tokens.ts';

/**
 * What may be shown or recorded of a command: its program. That is cut at a space or `=`, since people pass a whole
 * quoted command line, or `KEY=secret`, where the program belongs.
 */
export function programName(argv: readonly string[]): string {
  return maskTokens(argv[0] ?? '')
    .replace(/([\s=]).*/s, '$1…')
    .slice(0, 256);
}
