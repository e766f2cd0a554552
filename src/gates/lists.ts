import type { Notice } from "../orchestrator/core/model/values.ts";

/** The items that have no counterpart among `others`. Each of those answers for one item only. */
export function unmatched<T>(items: T[], others: T[], keyOf: (item: T) => string): T[] {
  const left = new Map<string, number>();
  for (const key of others.map(keyOf)) left.set(key, (left.get(key) ?? 0) + 1);
  return items.filter((item) => {
    const key = keyOf(item);
    const count = left.get(key) ?? 0;
    left.set(key, count - 1);
    return count <= 0;
  });
}

/** Removes the first item that matches, and gives it. */
export function takeFirst<T>(items: Set<T>, matches: (item: T) => boolean): T | undefined {
  for (const item of items) if (matches(item) && items.delete(item)) return item;
  return undefined;
}

/** The first `most` items, and then one that `mark` makes to stand for the rest. */
export function cutShort<T>(items: T[], most: number, mark: (count: number, firstCut: T) => T): T[] {
  const firstCut = items[most];
  return firstCut === undefined ? items : [...items.slice(0, most), mark(items.length - most, firstCut)];
}

/** Each kind is cut on its own, so that a flood of one cannot hide another. */
export function cutNotices(notices: Notice[], most: number): Notice[] {
  const mark = (count: number, firstCut: Notice): Notice => ({
    ...firstCut,
    detail: `And ${count} more, from this file on.`,
  });
  return [...new Set(notices.map(({ kind }) => kind))].flatMap((kind) => {
    const ofKind = notices.filter((notice) => notice.kind === kind);
    return cutShort(ofKind, most, mark);
  });
}
