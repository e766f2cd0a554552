import type { Notice } from "../../orchestrator/core/model/values.ts";

/** The first `max` items, and then one from `summarize` that stands for the rest. */
export function truncateList<T>(items: T[], max: number, summarize: (count: number, firstOmitted: T) => T): T[] {
  const firstOmitted = items[max];
  return firstOmitted === undefined ? items : [...items.slice(0, max), summarize(items.length - max, firstOmitted)];
}

/** Each kind is truncated separately, so that many of one kind cannot hide another. */
export function truncateNotices(notices: Notice[], max: number): Notice[] {
  const summarize = (count: number, firstOmitted: Notice): Notice => ({
    ...firstOmitted,
    detail: `And ${count} more, from this file on.`,
  });
  return [...new Set(notices.map(({ kind }) => kind))].flatMap((kind) => {
    const ofKind = notices.filter((notice) => notice.kind === kind);
    return truncateList(ofKind, max, summarize);
  });
}
