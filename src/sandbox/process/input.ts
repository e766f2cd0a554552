import { randomUUID } from "node:crypto";
import { closeSync, openSync, unlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/**
 * A process's stdin, as a file with no name. Node's "pipe" is a socket, which cannot be opened as /dev/stdin, and
 * whose content some agents drop without a word.
 */
export function openInput(text: string | undefined): { stdio: number | "ignore" } & Disposable {
  if (text === undefined) return { stdio: "ignore", [Symbol.dispose](): void {} };
  const path = join(tmpdir(), `divisi-stdin-${randomUUID()}`);
  writeFileSync(path, text, { flag: "wx", mode: 0o600 });
  try {
    const stdio = openSync(path, "r");
    return { stdio, [Symbol.dispose]: () => closeSync(stdio) };
  } finally {
    unlinkSync(path);
  }
}
