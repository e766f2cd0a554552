import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { UserError } from "../util/errors.ts";
import { tail } from "../util/text.ts";
import { WaitingShell } from "./waiting-shell.ts";

export interface GitOptions {
  /** The git directory. Git never looks for one. */
  folder: string;
  /** Files to work on, with an index that lies outside them. */
  checkout?: { root: string; index: string };
  config?: Record<string, string>;
  env?: Record<string, string>;
  input?: string | Uint8Array;
  /** Git is stopped once it has printed more than this. */
  maxBytes?: number;
  signal?: AbortSignal;
}

export interface GitExit {
  code: number;
  stdout: Buffer;
  stderr: string;
}

/** What git printed. It throws unless git succeeds. */
export async function git(args: string[], options: GitOptions): Promise<Buffer> {
  const exit = await tryGit(args, options);
  if (exit.code !== 0) throw gitFailure(args[0], exit);
  return exit.stdout;
}

let shell: WaitingShell | undefined;

/** A cheaper `git`, for a frequent command that needs no input or output. One that fails is repeated, to hear why. */
export async function quietGit(args: string[], options: GitOptions): Promise<void> {
  if (!shell || shell.ended) shell = new WaitingShell();
  if (!(await shell.succeeds(["git", ...argumentsFor(args, options)], environmentFor(options))))
    await git(args, options);
}

export function tryGit(args: string[], options: GitOptions): Promise<GitExit> {
  return exitOf(startGit(args, options), options).finally(() => options.signal?.throwIfAborted());
}

export function gitFailure(command: string | undefined, { code, stderr }: Omit<GitExit, "stdout">): Error {
  return new Error(`git ${command} failed: ${tail(stderr.trim(), 2000) || `exit status ${code}`}`);
}

/** Hooks, monitors and upkeep would run programs, or remove commits that no ref names. */
export const inertConfig = {
  "core.hooksPath": "/dev/null",
  "core.fsmonitor": "false",
  "gc.auto": "0",
  "maintenance.auto": "false",
};

const inherited = /^(PATH|TMPDIR|GIT_SSL_CA(INFO|PATH)|SSL_CERT_(FILE|DIR)|CURL_CA_BUNDLE|(https?|all|no)_proxy)$/i;

export function startGit(args: string[], options: GitOptions): ChildProcessWithoutNullStreams {
  return spawn("git", argumentsFor(args, options), { env: environmentFor(options), signal: options.signal });
}

function argumentsFor(args: string[], { checkout }: GitOptions): string[] {
  return ["-C", checkout?.root ?? "/", ...args];
}

function environmentFor(options: GitOptions): NodeJS.ProcessEnv {
  const config = Object.entries({ ...inertConfig, ...options.config });
  const env: NodeJS.ProcessEnv = {
    HOME: "/dev/null",
    LC_ALL: "C",
    GIT_DIR: options.folder,
    GIT_CONFIG_NOSYSTEM: "1",
    GIT_CONFIG_GLOBAL: "/dev/null",
    GIT_ATTR_NOSYSTEM: "1",
    GIT_NO_REPLACE_OBJECTS: "1",
    GIT_LITERAL_PATHSPECS: "1",
    GIT_TERMINAL_PROMPT: "0",
    GIT_CONFIG_COUNT: String(config.length),
    ...(options.checkout && { GIT_WORK_TREE: options.checkout.root, GIT_INDEX_FILE: options.checkout.index }),
    ...options.env,
  };
  for (const name of Object.keys(process.env)) if (inherited.test(name)) env[name] = process.env[name];
  for (const [index, [key, value]] of config.entries()) {
    env[`GIT_CONFIG_KEY_${index}`] = key;
    env[`GIT_CONFIG_VALUE_${index}`] = value;
  }
  return env;
}

export function exitOf(
  child: ChildProcessWithoutNullStreams,
  { input, maxBytes = Number.POSITIVE_INFINITY }: Pick<GitOptions, "input" | "maxBytes"> = {},
): Promise<GitExit> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    let stderr = "";
    child.on("error", (error) => reject(startFailure(error)));
    child.on("close", (code, signal) => {
      if (code === null && size <= maxBytes) reject(new Error(`git was ended by ${signal}.`));
      else resolve({ code: size > maxBytes ? 0 : (code ?? 1), stdout: Buffer.concat(chunks), stderr });
    });
    child.stdout.on("data", (chunk: Buffer) => {
      chunks.push(chunk);
      size += chunk.length;
      if (size > maxBytes) child.kill();
    });
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      stderr = (stderr + text).slice(-100_000);
    });
    // Git may exit without reading it all, and its status says why.
    child.stdin.on("error", () => {}).end(input);
  });
}

export function startFailure(error: NodeJS.ErrnoException): Error {
  if (error.code !== "ENOENT") return error;
  return new UserError({ cause: "Git is not on PATH.", remedy: "Install git 2.39 or later." }, { cause: error });
}

export const timeoutsMs = { local: 10 * 60_000, transfer: 2 * 60 * 60_000 };

export function gitMissingError(cause: Error): UserError {
  return new UserError({ cause: "Git is not on PATH.", remedy: "Install git 2.39 or later." }, { cause });
}
