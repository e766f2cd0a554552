import { distance } from "fastest-levenshtein";
import type { TestCase } from "./cases.ts";

/** The share of the old body's words that must be left. */
const minShareKept = 0.6;
const maxWords = 2000;

/** Words that every test has, which do not help to identify one. */
const boilerplate =
  /^(?:assert\w*|expect|to[A-Z]\w*|\w*[eE]qual\w*|ok|t|T|testing|self|async|await|function|const|let|var|if|got|want|Errorf?|Fatalf?|None)$/;

/** Whether the new body holds much of the old one, in order. It may hold more. */
export function isSimilar(before: string, after: string): boolean {
  // Each word becomes one letter, so that the edit distance counts words.
  const letters = new Map<string, string>();
  const encode = (body: string): string =>
    (body.match(/-?\d+(?:\.\d+)?|[\p{L}_]\w*/gu) ?? [])
      .filter((word) => !boilerplate.test(word))
      .slice(0, maxWords)
      .map((word) => letters.get(word) ?? letters.set(word, String.fromCharCode(letters.size)).get(word))
      .join("");
  const [was, is] = [encode(before), encode(after)];
  const lost = distance(was, is) - Math.max(0, is.length - was.length);
  return was.length === 0 || 1 - lost / was.length >= minShareKept;
}

/** Whether the test was split or merged: each of its assertions now appears in another that passes. */
export function wasSplitOrMerged(lost: TestCase, before: TestCase[], passing: TestCase[]): boolean {
  const count = (cases: TestCase[], statement: string): number =>
    cases.flatMap(({ assertions }) => assertions).filter((other) => withoutFormatting(other) === statement).length;
  return (
    lost.assertions.length > 0 &&
    lost.assertions.map(withoutFormatting).every((statement) => count(passing, statement) >= count(before, statement))
  );
}

/** A form that is the same however the statement is formatted. */
export function withoutFormatting(statement: string): string {
  return statement.replace(/['`]/g, '"').replace(/\s+|;|,(?=\s*[)\]}])/g, "");
}

/** Removes the first item that matches, and returns it. */
export function takeFirst<T>(items: Set<T>, matches: (item: T) => boolean): T | undefined {
  for (const item of items) if (matches(item) && items.delete(item)) return item;
  return undefined;
}
