import { randomUUID } from "node:crypto";
import { closeSync, openSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import type { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import type { Subprocess } from "../../../util/exec.ts";
import { type SpawnOptions, spawn } from "../../../util/exec.ts";
import { tail } from "../../../util/text.ts";
import { ProgramFailure } from "./main.ts";

interface RunOptions {
  cwd?: string;
  input?: string | Buffer;
  /** The exit statuses that count as success. Default: 0. */
  accept?: number[];
}

/** A failure carries the command's exit status, so that an adapter's `exitKinds` still apply. */
export async function run(
  command: string,
  args: string[],
  options: RunOptions = {},
): Promise<{ code: number; stdout: Buffer }> {
  const { cwd, input = "", accept = [0] } = options;
  using stdin = scratchFile(input);
  const { child } = await startCommand(command, args, [stdin.descriptor, "pipe", "pipe"], { cwd });
  let stderr = "";
  child.stderr?.setEncoding("utf8").on("data", (text: string) => {
    process.stderr.write(text);
    stderr = tail(stderr + text, 400);
  });
  const [stdout, { exitCode: code = null }] = await Promise.all([buffer(child.stdout as Readable), child]);
  if (code !== null && accept.includes(code)) return { code, stdout };
  const detail = stderr.replace(/\s+/g, " ").trim();
  throw new ProgramFailure(
    "work",
    `${basename(command)} exited with status ${code}${detail && `: ${detail}`}`,
    code || 1,
  );
}

/**
 * Starts a command with this program's environment, which the launcher has already limited. The launcher also enforces
 * the timeout. The child is wrapped in an object because awaiting it would wait for it to end.
 */
export async function startCommand(
  command: string,
  args: string[],
  stdio: (number | "pipe" | "inherit" | "ignore")[],
  options: Pick<SpawnOptions, "cwd" | "detached"> = {},
): Promise<{ child: Subprocess }> {
  // execa's types allow only descriptors up to 9, but it takes any.
  const child = spawn(command, args, {
    ...options,
    env: process.env,
    stdio: stdio as unknown as SpawnOptions["stdio"],
  });
  if (child.pid === undefined) throw new Error(`spawn ${command} ${(await child).code}`);
  return { child };
}

export async function git(args: string[], options?: RunOptions): Promise<string> {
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

/** An unlinked file. Unlike Node's pipes it is not a socket, which some tools ignore, and no child can hold it open. */
export function scratchFile(content: string | Buffer): { descriptor: number } & Disposable {
  const path = join(tmpdir(), randomUUID());
  writeFileSync(path, content);
  const descriptor = openSync(path, "r+");
  rmSync(path);
  return { descriptor, [Symbol.dispose]: () => closeSync(descriptor) };
}
