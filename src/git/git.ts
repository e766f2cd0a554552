// Runs git on Divisi's own repositories, with none of the user's or the system's settings.
import { mkdirSync } from "node:fs";
import { UserError } from "../util/errors.ts";
import { ExecError, type ExecResult, exec } from "../util/exec.ts";
import { tail } from "../util/text.ts";

/** The repository to work on, and the signal that cancels the work. */
export interface GitContext {
  /** Git never searches for one. */
  gitDir: string;
  signal?: AbortSignal;
}

export interface GitOptions extends GitContext {
  /** Files to work on, with an index that lies outside them. */
  checkout?: { root: string; index: string };
  config?: Record<string, string>;
  env?: Record<string, string>;
  input?: string | Uint8Array;
  /** Git is stopped once it has printed more than this. */
  maxBytes?: number;
  /** The default is `timeoutsMs.local`. */
  timeoutMs?: number;
}

/** These only end a git that hangs. `transfer` is also for commands that read the whole history. */
export const timeoutsMs = { local: 15 * 60_000, transfer: 2 * 60 * 60_000 };

/** What git printed. It throws unless git succeeds. */
export async function git(args: string[], options: GitOptions): Promise<Buffer> {
  const result = await tryGit(args, options);
  if (result.code !== 0) throw gitError(args[0], result);
  return result.stdout;
}

/** Any exit status is a result. */
export function tryGit(args: string[], options: GitOptions): Promise<ExecResult> {
  const { checkout, input, maxBytes, signal, timeoutMs = timeoutsMs.local } = options;
  const env = gitEnvironment(options);
  // Cancelling a detached git also stops its helpers, such as the one that holds a connection. One that nothing can
  // cancel stays in this process group, where Ctrl-C reaches it.
  const settings = { env, input, maxBytes, signal, timeoutMs, detached: signal !== undefined };
  return exec("git", ["-C", checkout?.root ?? "/", ...args], settings).catch((error: unknown) => {
    throw error instanceof ExecError && error.code === "ENOENT" ? gitMissingError(error) : error;
  });
}

export function gitError(command: string | undefined, { code, stderr }: { code: number; stderr: string }): Error {
  return new Error(`git ${command} failed: ${tail(stderr.trim(), 2000) || `exit status ${code}`}`);
}

export function gitMissingError(cause?: Error): UserError {
  return new UserError({ cause: "Git is not on PATH.", remedy: "Install git 2.39 or later." }, { cause });
}

export type ObjectFormat = "sha1" | "sha256";

/** Makes a git directory with no hooks or sample files. */
export async function gitInit(context: GitContext, format: ObjectFormat, flags: string[]): Promise<void> {
  mkdirSync(context.gitDir, { recursive: true });
  // Divisi writes refs as plain files, so a later git must not choose reftable.
  const env = { GIT_DEFAULT_REF_FORMAT: "files" };
  await git(["init", "--quiet", "--template=", `--object-format=${format}`, ...flags], { ...context, env });
}

export function objectFormat(id: string): ObjectFormat {
  return id.length === 64 ? "sha256" : "sha1";
}

export function isObjectId(id: string): boolean {
  return /^[0-9a-f]{40}(?:[0-9a-f]{24})?$/.test(id);
}

/** Ids reach command lines and file names, so nothing else may pass for one. */
export function checkedId(id: string): string {
  if (isObjectId(id)) return id;
  throw new Error(`${JSON.stringify(id)} is not the id of a git object.`);
}

/** Hooks and monitors would run programs, and garbage collection would remove commits that no ref names. */
export const hardenedConfig = {
  "core.hooksPath": "/dev/null",
  "core.fsmonitor": "false",
  "gc.auto": "0",
  "maintenance.auto": "false",
};

/** `git init` sets these to suit the file system, but the same files must give the same tree on every runner. */
const portableConfig = {
  "core.fileMode": "true",
  "core.symlinks": "true",
  "core.ignoreCase": "false",
  "core.precomposeUnicode": "false",
};

const inherited = /^(PATH|TMPDIR|GIT_SSL_CA(INFO|PATH)|SSL_CERT_(FILE|DIR)|CURL_CA_BUNDLE|(https?|all|no)_proxy)$/i;

export function gitEnvironment(options: GitOptions): NodeJS.ProcessEnv {
  const config = Object.entries({ ...hardenedConfig, ...portableConfig, ...options.config });
  const env: NodeJS.ProcessEnv = {
    HOME: "/dev/null",
    LC_ALL: "C",
    GIT_DIR: options.gitDir,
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
