export function unique<Item>(items: Item[]): Item[] {
  return [...new Set(items)];
}

export function compact<Item>(items: (Item | false | null | undefined | "")[]): Item[] {
  return items.filter((item): item is Item => Boolean(item));
}
