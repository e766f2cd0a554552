// An interface is recorded as a list of one-line claims, so that additions pass and a failure names what was lost.
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { expect } from "vitest";
import { fixturePath, fixtureText, releases } from "./releases.ts";

/** Expects all that each release offered under this name. */
export function expectStillOffered(name: string, offered: string[]) {
  record(name, offered);
  const having = releases.filter((release) => existsSync(fixturePath(release, `interface/${name}.txt`)));
  expect(having, `releases with a record of ${name}`).not.toEqual([]);
  for (const release of having) {
    const gone = recorded(release, name).filter((line) => !offered.includes(line));
    expect(gone, `what is gone from ${release}/interface/${name}.txt`).toEqual([]);
  }
}

export const recorded = (release: string, name: string) =>
  fixtureText(release, `interface/${name}.txt`).trimEnd().split("\n");

/** Does nothing unless RECORD_RELEASE names the release. */
export function record(name: string, lines: string[]) {
  const release = process.env.RECORD_RELEASE;
  if (!release) return;
  const isImplied = (line: string) => lines.some((other) => other.startsWith(`${line}: `));
  const kept = [...new Set(lines)].filter((line) => !isImplied(line)).sort();
  mkdirSync(fixturePath(release, "interface"), { recursive: true });
  writeFileSync(fixturePath(release, `interface/${name}.txt`), `${kept.join("\n")}\n`);
}

/** Every key's path and type, with the values of the keys that `withValues` matches. A null shows only its key. */
export function shapeOf(path: string, value: unknown, withValues?: RegExp): string[] {
  if (value === null) return [path];
  if (Array.isArray(value))
    return [path, `${path}: array`, ...value.flatMap((item) => shapeOf(`${path}[]`, item, withValues))];
  const own = [path, `${path}: ${typeof value}`];
  if (typeof value !== "object") return withValues?.test(path) ? [...own, `${path} = ${value}`] : own;
  return [...own, ...Object.entries(value).flatMap(([key, inner]) => shapeOf(`${path}.${key}`, inner, withValues))];
}
