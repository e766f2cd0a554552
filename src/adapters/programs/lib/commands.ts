import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { closeSync, openSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import type { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { tail } from "../../../util/text.ts";
import { Failure } from "./main.ts";

interface Options {
  cwd?: string;
  input?: string | Buffer;
  /** The exit statuses that are no failure. Default: 0. */
  accept?: number[];
}

/** A failure carries the command's exit status, so that an adapter's `exitKinds` still apply. */
export async function run(
  command: string,
  args: string[],
  options: Options = {},
): Promise<{ code: number; stdout: Buffer }> {
  const { cwd, input = "", accept = [0] } = options;
  using stdin = scratchFile(input);
  const child = spawn(command, args, { cwd, stdio: [stdin.descriptor, "pipe", "pipe"] });
  let complaint = "";
  child.stderr?.setEncoding("utf8").on("data", (text: string) => {
    process.stderr.write(text);
    complaint = tail(complaint + text, 400);
  });
  const [stdout, [code]] = await Promise.all([buffer(child.stdout as Readable), once(child, "close")]);
  if (accept.includes(code)) return { code, stdout };
  const said = complaint.replace(/\s+/g, " ").trim();
  throw new Failure("work", `${basename(command)} exited with status ${code}${said && `: ${said}`}`, code || 1);
}

export async function git(args: string[], options?: Options): Promise<string> {
  return (await run("git", args, options)).stdout.toString().trimEnd();
}

/** Tracked files, and those that are not ignored. */
export async function listFiles(folder: string = "."): Promise<string[]> {
  const names = await git(["--literal-pathspecs", "ls-files", "-z", "-co", "--exclude-standard", "--", folder]);
  return [...new Set(names.split("\0").filter(Boolean))];
}

export async function applyPatch(patch: Buffer): Promise<void> {
  if (patch.length > 0) await git(["apply", "--whitespace=nowarn"], { input: patch });
}

/** A file with no name. Unlike Node's pipes it is no socket, which some tools ignore, and no child can hold it open. */
export function scratchFile(content: string | Buffer): { descriptor: number } & Disposable {
  const path = join(tmpdir(), randomUUID());
  writeFileSync(path, content);
  const descriptor = openSync(path, "r+");
  rmSync(path);
  return { descriptor, [Symbol.dispose]: () => closeSync(descriptor) };
}
