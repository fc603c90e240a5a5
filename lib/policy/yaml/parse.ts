import { isNode, LineCounter, parseDocument, type YAMLError } from 'yaml';
import { PolicyError } from '../../common/errors.ts';
import { Field } from './field.ts';
import { toPlainData } from './plain-data.ts';

const QUOTE_IT = 'put the value in quotes';

const SYNTAX_FAULTS: Partial<Record<YAMLError['code'], { message?: string; hint: string }>> = {
  TAB_AS_INDENT: { message: 'a tab is used as indentation', hint: 'indent with spaces' },
  MULTIPLE_DOCS: { message: 'the file holds a second YAML document', hint: 'remove this `---` and merge the two' },
  BAD_ALIAS: { message: 'a bare `*` or `&` is YAML syntax', hint: 'put it in quotes, as in "*"' },
  TAG_RESOLVE_FAILED: { message: 'a value that starts with `!` is a YAML tag', hint: QUOTE_IT },
  NON_STRING_KEY: { message: 'a key is not plain text', hint: 'put the key in quotes' },
  BAD_SCALAR_START: { hint: QUOTE_IT },
  BLOCK_AS_IMPLICIT_KEY: { hint: 'check the indentation, and quote a value that holds `: `' },
  RESOURCE_EXHAUSTION: { message: 'the file is nested too deeply', hint: 'a policy needs only a few levels' },
};

/** Reads one YAML or JSON document. One that holds nothing but comments gives `undefined`. */
export function parseYaml(text: string, path: string): Field<unknown> | undefined {
  const lineCounter = new LineCounter();
  // YAML counts a lone CR as a line break and the parser does not, so a first comment would swallow the file.
  const { contents, errors, warnings } = parseDocument(text.replace(/^\uFEFF/, '').replace(/\r\n?/g, '\n'), {
    lineCounter,
    schema: 'core',
    resolveKnownTags: false,
    stringKeys: true,
    prettyErrors: false,
    // Its check takes quadratic time. `toPlainData` makes its own.
    uniqueKeys: false,
  });
  const at = (offset: number) => {
    const { line, col } = lineCounter.linePos(offset);
    return `${path}:${line}:${col}`;
  };

  const fault = errors[0] ?? warnings.find(({ code }) => code === 'TAG_RESOLVE_FAILED');
  if (fault) throw syntaxError(fault, at(fault.pos[0]));

  const { data, offsets } = toPlainData(contents, at);
  return data === null ? undefined : Field.root(data, isNode(contents) ? contents.range[0] : 0, { at, offsets });
}

function syntaxError({ code, message }: YAMLError, at: string): PolicyError {
  const known = SYNTAX_FAULTS[code];
  // After a colon the parser quotes the source, which may hold a password.
  const cause = message.replace(/(?<=\w): .*/s, '').replace(/^[A-Z](?=[a-z])/, (letter) => letter.toLowerCase());
  return new PolicyError(known?.message ?? `invalid YAML: ${cause}`, {
    at,
    hint: known?.hint ?? 'check the indentation, brackets and quotes here and on the line before',
  });
}
