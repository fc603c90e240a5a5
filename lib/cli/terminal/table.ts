import { isatty } from 'node:tty';
import { eastAsianWidth } from 'get-east-asian-width';
import { printable } from '../../common/text.ts';
import { print } from './output.ts';

const COLOURS = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33 } as const;
export type Colour = keyof typeof COLOURS;
export type Cell = string | { text: string; colour: Colour };

type Value = Cell | number | null | undefined;

/** Each column shows a member of an item, or what a function makes of the item. What is absent shows as `-`. */
export type Columns<Item> = Record<string, MemberOf<Item> | ((item: Item) => Value)>;
type MemberOf<Item> = { [Key in keyof Item]-?: Item[Key] extends Value ? Key : never }[keyof Item];

type Rows = readonly (readonly Cell[])[];

/** The most that a line may take, and the columns that give way to that: the widest of the first group, and so on. */
type Fit = { width: number; cutting: readonly (readonly string[])[] };

const GAP = '  ';
const NARROWEST = 8;

/** Makes text printable, and colours it when stdout is a terminal that wants colour. */
export function paint(cell: Cell): string {
  if (typeof cell === 'string') return printable(cell);
  const wanted = isatty(1) && !process.env.NO_COLOR && process.env.TERM !== 'dumb';
  return wanted && cell.text ? `\x1b[${COLOURS[cell.colour]}m${printable(cell.text)}\x1b[0m` : printable(cell.text);
}

/** Prints columns left-aligned and two spaces apart. An empty `header` prints none. */
export function printTable(header: readonly string[], rows: Rows): void {
  tablePrinter(header)(rows);
}

/** Prints a row for each item, under the names of `columns`. */
export function printColumns<Item>(items: readonly Item[], columns: Columns<Item>): void {
  printTable(
    Object.keys(columns),
    items.map((item) => cellsOf(item, columns)),
  );
}

/** A further table, after an empty line, unless it has no rows. */
export function printSection<Item>(items: readonly Item[], columns: Columns<Item>): void {
  if (items.length === 0) return;
  print('');
  printColumns(items, columns);
}

export function cellsOf<Item>(item: Item, columns: Columns<Item>): Cell[] {
  return Object.values(columns).map((column) => {
    const value = (typeof column === 'function' ? column(item) : (item[column] as Value)) ?? '-';
    return typeof value === 'number' ? String(value) : value;
  });
}

/** A table whose rows come in several lots. A column widens when a later lot needs it to. */
export function tablePrinter(header: readonly string[], fit?: Fit): (rows: Rows) => void {
  let titles = header.length > 0 ? [header.map((text): Cell => ({ text, colour: 'bold' }))] : [];
  const needed: number[] = [];
  return (rows) => {
    const lines = [...titles, ...rows];
    titles = [];
    for (const line of lines) {
      for (const [column, cell] of line.entries()) needed[column] = Math.max(needed[column] ?? 0, widthOf(cell));
    }
    const widths = fit ? narrowed(needed, header, fit) : needed;
    const pad = (whole: Cell, column: number) => {
      const width = widths[column] ?? 0;
      const cell = cut(whole, width);
      return paint(cell) + ' '.repeat(width - widthOf(cell));
    };
    for (const line of lines) print(line.map(pad).join(GAP).trimEnd());
  };
}

/** Prints labels with their values, leaving out those that have none. */
export function printFields(fields: Record<string, Cell | null | undefined>): void {
  printTable(
    [],
    Object.entries(fields).flatMap(([label, value]) => (value ? [[label, value]] : [])),
  );
}

function narrowed(needed: readonly number[], header: readonly string[], { width, cutting }: Fit): number[] {
  const columns = needed.map((size, index) => ({ size, title: header[index] ?? '' }));
  let excess = needed.reduce((sum, size) => sum + size + GAP.length, -GAP.length) - width;
  for (const group of cutting) {
    const giving = columns.filter(({ title }) => group.includes(title));
    for (; excess > 0; excess--) {
      const widest = giving.reduce((first, other) => (other.size > first.size ? other : first));
      if (widest.size <= NARROWEST) break;
      widest.size--;
    }
  }
  return columns.map(({ size }) => size);
}

/** From the middle, since names that are alike tend to differ at one end. */
function cut(cell: Cell, width: number): Cell {
  if (widthOf(cell) <= width) return cell;
  const chars = [...printable(typeof cell === 'string' ? cell : cell.text)];
  const keeping = (count: number) =>
    [...chars.slice(0, Math.floor(count / 2)), '…', ...chars.slice(-Math.ceil(count / 2))].join('');
  let count = Math.min(width, chars.length) - 1;
  while (widthOf(keeping(count)) > width) count--;
  return typeof cell === 'string' ? keeping(count) : { ...cell, text: keeping(count) };
}

/** The columns that a terminal gives a cell. Measuring by grapheme would take longer to load than Node itself. */
function widthOf(cell: Cell): number {
  const text = printable(typeof cell === 'string' ? cell : cell.text);
  if (/^[ -~]*$/.test(text)) return text.length;
  const spacing = [...text.replace(/[\p{Mn}\p{Me}\p{Cf}]/gu, '')];
  return spacing.reduce((width, char) => width + eastAsianWidth(char.codePointAt(0) ?? 0), 0);
}
