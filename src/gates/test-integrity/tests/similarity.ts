import { distance } from "fastest-levenshtein";
import type { Case } from "./cases.ts";

/** The share of the old body's words that must be left. */
const leastShareKept = 0.6;
const mostWords = 2000;

/** What every test says, and so says nothing of which test it is. */
const boilerplate =
  /^(?:assert\w*|expect|to[A-Z]\w*|\w*[eE]qual\w*|ok|t|T|testing|self|async|await|function|const|let|var|if|got|want|Errorf?|Fatalf?|None)$/;

/** Whether the new body holds much of the old one, in order. It may hold more. */
export function alike(before: string, after: string): boolean {
  // Each word becomes one letter, so that the edit distance counts words.
  const letters = new Map<string, string>();
  const spelled = (body: string): string =>
    (body.match(/-?\d+(?:\.\d+)?|[\p{L}_]\w*/gu) ?? [])
      .filter((word) => !boilerplate.test(word))
      .slice(0, mostWords)
      .map((word) => letters.get(word) ?? letters.set(word, String.fromCharCode(letters.size)).get(word))
      .join("");
  const [was, is] = [spelled(before), spelled(after)];
  const lost = distance(was, is) - Math.max(0, is.length - was.length);
  return was.length === 0 || 1 - lost / was.length >= leastShareKept;
}

/** Whether the test was split or merged: each of its assertions has turned up in another that passes. */
export function absorbed(lost: Case, before: Case[], passing: Case[]): boolean {
  const count = (cases: Case[], statement: string): number =>
    cases.flatMap(({ assertions }) => assertions).filter((other) => withoutLayout(other) === statement).length;
  return (
    lost.assertions.length > 0 &&
    lost.assertions.map(withoutLayout).every((statement) => count(passing, statement) >= count(before, statement))
  );
}

/** The same however a formatter lays it out. */
export function withoutLayout(statement: string): string {
  return statement.replace(/['`]/g, '"').replace(/\s+|;|,(?=\s*[)\]}])/g, "");
}

/** Removes the first item that matches, and gives it. */
export function takeFirst<T>(items: Set<T>, matches: (item: T) => boolean): T | undefined {
  for (const item of items) if (matches(item) && items.delete(item)) return item;
  return undefined;
}
