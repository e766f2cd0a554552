export function unique<Item>(items: Item[]): Item[] {
  return [...new Set(items)];
}

export function compact<Item>(items: (Item | false | null | undefined | "")[]): Item[] {
  return items.filter((item): item is Item => Boolean(item));
}

/** `Map.groupBy`, which Node 20 lacks. */
export function groupBy<Item, Key>(items: Iterable<Item>, keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}
