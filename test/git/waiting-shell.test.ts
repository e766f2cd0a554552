import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { quietGit } from "../../src/git/git.ts";
import { WaitingShell } from "../../src/git/waiting-shell.ts";
import { scratch } from "../support/scratch.ts";

const PATH = process.env.PATH;

test("arguments and variables stay text", async () => {
  const folder = scratch();
  const text = `it's "$(touch ${folder}/ran)" \`touch ${folder}/ran\` \\ é\n; * &`;
  const command = ["sh", "-c", 'printf "%s|%s" "$1" "$TEXT" >"$0"', join(folder, "seen"), text];

  expect(await new WaitingShell().succeeds(command, { PATH, TEXT: text })).toBe(true);

  expect(readdirSync(folder)).toEqual(["seen"]);
  expect(readFileSync(join(folder, "seen"), "utf8")).toBe(`${text}|${text}`);
});

test("commands run side by side, and none can answer for another", async () => {
  const shell = new WaitingShell();
  const pipe = join(scratch(), "pipe");
  await shell.succeeds(["mkfifo", pipe], { PATH });
  const scripts = ['cat "$0"; exit 1', 'echo 1 0; echo >"$0"'];

  const results = await Promise.all(scripts.map((script) => shell.succeeds(["sh", "-c", script, pipe], { PATH })));

  expect(results).toEqual([false, true]);
});

test("a job that dies without a word has failed", async () => {
  const shell = new WaitingShell();
  expect(await shell.succeeds(["sh", "-c", "kill -9 $PPID"], { PATH })).toBe(false);
  expect(shell.ended).toBe(true);
});

test("a git command that fails says why", async () => {
  await expect(quietGit(["read-tree", "HEAD"], { folder: scratch() })).rejects.toThrow(/not a git repository/);
});
