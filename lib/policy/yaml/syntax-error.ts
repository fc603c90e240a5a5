import type { YAMLError } from 'yaml';
import { PolicyError } from '../../common/errors.ts';
import { tooDeep } from './plain-data.ts';

type Cause = { message?: string; hint: string };

const QUOTE_IT = 'put the value in quotes';

/** Ways to break a line that the parser's own words do not reveal. */
const BY_LINE: [RegExp, Cause][] = [
  [/^\s*```/, { message: 'the file holds a Markdown code fence', hint: 'remove the lines of backticks' }],
  [/^(<{7}|={7}|>{7})/, { message: 'the file holds a merge conflict', hint: 'resolve it and remove its markers' }],
  [/^\s*\*\S*:\s/, { message: 'a key that starts with `*` is YAML syntax', hint: 'put the pattern in quotes' }],
  [/\u00a0/, { message: 'this line holds a no-break space', hint: 'type its spaces again' }],
];

const BY_CODE: Partial<Record<YAMLError['code'], Cause>> = {
  TAB_AS_INDENT: { message: 'a tab is used as indentation', hint: 'indent with spaces' },
  MULTIPLE_DOCS: { message: 'the file holds a second YAML document', hint: 'remove this `---` and merge the two' },
  BAD_ALIAS: { message: 'a bare `*` or `&` is YAML syntax', hint: 'put it in quotes, as in "*"' },
  TAG_RESOLVE_FAILED: { message: 'a value that starts with `!` is a YAML tag', hint: QUOTE_IT },
  NON_STRING_KEY: { message: 'a key is not plain text', hint: 'put a key that starts with `[` or `{` in quotes' },
  MULTILINE_IMPLICIT_KEY: { message: 'this line is not `key: value`', hint: 'put a colon and a space after the key' },
  MISSING_CHAR: { hint: 'close each bracket and quote, and quote a value that holds `[`, `{` or `,`' },
  BAD_SCALAR_START: { hint: QUOTE_IT },
  BLOCK_AS_IMPLICIT_KEY: { hint: 'check the indentation, and quote a value that holds `: `' },
};

/** Words a fault that the parser found on `line`. It names the line's key, and never its value. */
export function syntaxError({ code, message }: YAMLError, line: string, at: string): PolicyError {
  if (code === 'RESOURCE_EXHAUSTION') return tooDeep(at);
  const cause = BY_LINE.find(([pattern]) => pattern.test(line))?.[1] ?? BY_CODE[code];
  // After a colon the parser quotes the source, which may hold a password.
  const parserWords = message.replace(/(?<=\w): .*/s, '').replace(/^[A-Z](?=[a-z])/, (letter) => letter.toLowerCase());
  const key = /^[\s-]*(\w[\w-]*):\s/.exec(`${line.slice(0, 200)}\n`)?.[1];
  return new PolicyError(`${cause?.message ?? `invalid YAML: ${parserWords}`}${key ? `, at key \`${key}\`` : ''}`, {
    at,
    hint: cause?.hint ?? 'check the indentation, brackets and quotes here and on the line before',
  });
}
