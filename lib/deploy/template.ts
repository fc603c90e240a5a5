import { readFileSync } from 'node:fs';
import { UsageError } from '../common/errors.ts';
import { packagePath } from '../system/package.ts';

const LINE_WITH_SLOT = /^(.*)\{\{(\w+)\}\}(.*\n)/gm;

/**
 * Fills a file of config/services with text that is already quoted. A list repeats its line once for each item, so an
 * empty one removes the line.
 */
export function fillTemplate(file: string, values: Record<string, string | readonly string[]> = {}): string {
  const template = readFileSync(packagePath(`config/services/${file}`), 'utf8');
  return template.replace(LINE_WITH_SLOT, (_, before: string, name: string, after: string) => {
    const value = values[name];
    if (value === undefined) throw new Error(`nothing fills \`${name}\` in ${file}`);
    return [value]
      .flat()
      .map((item) => before + item + after)
      .join('');
  });
}

/** A line break would start a directive of its own, and neither format can hold the other controls everywhere. */
export function checkWritable(text: string): string {
  if (!/[\p{Cc}\p{Noncharacter_Code_Point}]/u.test(text)) return text;
  throw new UsageError(`\`${text}\` holds a control character, which a service file cannot`, { hint: 'rename it' });
}
