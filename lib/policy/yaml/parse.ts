import * as yaml from 'yaml';
import { Field } from './field.ts';
import { tooDeep, toPlainData } from './plain-data.ts';
import { syntaxError } from './syntax-error.ts';

/** Reads one YAML or JSON document. One that holds nothing but comments gives `undefined`. */
export function parseYaml(text: string, path: string): Field<unknown> | undefined {
  // YAML counts a lone CR as a line break and the parser does not, so a first comment would swallow the file.
  const source = text.replace(/^\uFEFF/, '').replace(/\r\n?/g, '\n');
  const lines = new yaml.LineCounter();
  const at = (offset: number) => {
    const { line, col } = lines.linePos(offset);
    return `${path}:${line}:${col}`;
  };
  const { contents, errors, warnings } = parseSource(source, lines, path);

  const fault = errors[0] ?? warnings.find(({ code }) => code === 'TAG_RESOLVE_FAILED');
  if (fault) {
    const { line } = lines.linePos(fault.pos[0]);
    throw syntaxError(fault, source.slice(lines.lineStarts[line - 1], lines.lineStarts[line]), at(fault.pos[0]));
  }
  const { data, offsets } = toPlainData(contents, at);
  return data === null ? undefined : Field.root(data, contents?.range[0] ?? 0, { at, offsets });
}

function parseSource(source: string, lineCounter: yaml.LineCounter, path: string) {
  try {
    return yaml.parseDocument(source, {
      lineCounter,
      schema: 'core',
      resolveKnownTags: false,
      stringKeys: true,
      prettyErrors: false,
      // Its check takes quadratic time. `toPlainData` makes its own.
      uniqueKeys: false,
    });
  } catch (error) {
    throw error instanceof RangeError ? tooDeep(path) : error;
  }
}
