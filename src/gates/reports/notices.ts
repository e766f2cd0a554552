import type { Notice } from "../../orchestrator/core/model/values.ts";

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
