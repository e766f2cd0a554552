// Every process that Divisi starts comes from here.
import { basename } from "node:path";
import { execa, type Options, type ResultPromise } from "execa";
import { formatDuration } from "./text.ts";

export interface ExecOptions {
  /** The whole environment. Nothing is inherited, since this process holds secrets. */
  env: NodeJS.ProcessEnv;
  timeoutMs: number;
  signal?: AbortSignal;
  cwd?: string;
  input?: string | Uint8Array;
  /** The process is stopped once it has printed more than this, and `truncated` is set. */
  maxBytes?: number;
}

export interface ExecResult {
  /** 0 when `truncated`. */
  code: number;
  stdout: Buffer;
  stderr: string;
  truncated: boolean;
}

/** The process gave no exit status. Unlike execa's errors, this holds no argument, variable or output. */
export class ExecError extends Error {
  override readonly name = "ExecError";

  constructor(
    message: string,
    /** `ETIMEDOUT`, a signal's name, or why it could not start, such as `ENOENT`. */
    readonly code: string,
  ) {
    super(message);
  }
}

const maxStderrBytes = 10_000_000;

/** Runs a command to its end. Any exit status is a result; cancelling throws the signal's reason. */
export async function exec(command: string, args: readonly string[], options: ExecOptions): Promise<ExecResult> {
  const { env, cwd, input, signal, timeoutMs, maxBytes = Number.POSITIVE_INFINITY } = options;
  signal?.throwIfAborted();
  const child = spawn(command, args, {
    env,
    cwd,
    ...(input === undefined ? { stdin: "ignore" } : { input }),
    encoding: "buffer",
    buffer: true,
    stripFinalNewline: false,
    maxBuffer: { stdout: maxBytes, stderr: maxStderrBytes },
    timeout: timeoutMs,
    cancelSignal: signal,
  });
  // A stopped command's own children may still hold its pipes, and execa would wait for them.
  const closePipes = (): void => {
    child.stdout?.destroy();
    child.stderr?.destroy();
  };
  child.once("exit", () => child.killed && closePipes());
  const result = await child;

  const name = basename(command);
  if (result.isCanceled) signal?.throwIfAborted();
  if (result.timedOut) throw new ExecError(`${name} did not finish in ${formatDuration(timeoutMs)}.`, "ETIMEDOUT");
  const stdout = Buffer.from((result.stdout as Uint8Array | undefined) ?? []);
  const stderr = Buffer.from((result.stderr as Uint8Array | undefined) ?? []).toString();
  if (result.isMaxBuffer && stdout.length >= maxBytes) return { code: 0, stdout, stderr, truncated: true };
  if (result.exitCode !== undefined) return { code: result.exitCode, stdout, stderr, truncated: false };
  if (result.signal) throw new ExecError(`${name} was ended by ${result.signal}.`, result.signal);
  throw new ExecError(`${name} could not be started (${result.code}).`, String(result.code));
}

export type SpawnOptions = Options & { env: NodeJS.ProcessEnv };

/** For a process that its caller streams or supervises. Its promise never rejects, and nothing is buffered. */
export function spawn(command: string, args: readonly string[], options: SpawnOptions): ResultPromise {
  // With `cleanup`, execa's signal handler would end this process in the middle of a graceful stop.
  return execa(command, args, { buffer: false, ...options, extendEnv: false, reject: false, cleanup: false });
}
