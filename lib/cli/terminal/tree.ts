interface TreeLine<Item> {
  item: Item;
  /** The lines that lead to it, such as `│  └─ `. */
  branch: string;
  /** The same, for a further row about the same item. */
  stem: string;
}

/** Orders items depth first. One whose parent is not among them is a root. */
export function drawTree<Item>(
  items: readonly Item[],
  keys: { id(item: Item): string; parent(item: Item): string | null },
): TreeLine<Item>[] {
  const children = new Map(items.map((item): [string | null, Item[]] => [keys.id(item), []]));
  const roots: Item[] = [];
  for (const item of items) (children.get(keys.parent(item)) ?? roots).push(item);

  const lines: TreeLine<Item>[] = [];
  const pending = roots.map((item) => ({ item, branch: '', indent: '' })).reverse();
  for (let next = pending.pop(); next; next = pending.pop()) {
    const { item, branch, indent } = next;
    const below = children.get(keys.id(item)) ?? [];
    lines.push({ item, branch, stem: indent + (below.length > 0 ? '│' : '') });
    for (const [index, child] of below.toReversed().entries()) {
      pending.push({
        item: child,
        branch: indent + (index === 0 ? '└─ ' : '├─ '),
        indent: indent + (index === 0 ? '   ' : '│  '),
      });
    }
  }
  return lines;
}
