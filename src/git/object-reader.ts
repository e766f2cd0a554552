import type { ChildProcessWithoutNullStreams } from "node:child_process";
import type { Socket } from "node:net";
import { gitFailure, startFailure, startGit } from "./git.ts";

export interface GitObject {
  type: string;
  content: Buffer;
}

const idleMs = 2000;

/** One `git cat-file` that answers every read. It ends when idle, and never keeps this process alive. */
export class ObjectReader {
  ended = false;
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #waiting: { resolve(object: GitObject | null): void; reject(error: Error): void }[] = [];
  readonly #idle: NodeJS.Timeout;
  #chunks: Buffer[] = [];
  #size = 0;
  #needed = 0;

  constructor(folder: string) {
    let stderr = "";
    this.#child = startGit(["cat-file", "--batch"], { folder });
    this.#child.on("error", (error) => this.#fail(startFailure(error)));
    this.#child.on("close", (code) => this.#fail(gitFailure("cat-file", { code: code ?? 1, stderr })));
    this.#child.stdin.on("error", () => {});
    this.#child.stdout.on("data", (chunk: Buffer) => this.#receive(chunk));
    this.#child.stderr.on("data", (chunk: Buffer) => {
      stderr = (stderr + chunk).slice(-2000);
    });
    this.#idle = setTimeout(() => this.end(), idleMs).unref();
  }

  read(id: string): Promise<GitObject | null> {
    return new Promise((resolve, reject) => {
      if (this.#waiting.push({ resolve, reject }) === 1) this.#hold("ref");
      this.#idle.refresh();
      this.#child.stdin.write(`${id}\n`);
    });
  }

  /** Reads that were already asked for are still answered. */
  end(): void {
    this.ended = true;
    clearTimeout(this.#idle);
    this.#child.stdin.end();
  }

  #receive(chunk: Buffer): void {
    this.#chunks.push(chunk);
    this.#size += chunk.length;
    if (this.#size < this.#needed) return;
    let rest = Buffer.concat(this.#chunks);
    this.#needed = 0;
    for (let newline = rest.indexOf("\n"); newline >= 0; newline = rest.indexOf("\n")) {
      const [, type = "", size] = rest.toString("latin1", 0, newline).split(" ");
      const end = size === undefined ? newline + 1 : newline + Number(size) + 2;
      if (rest.length < end) {
        this.#needed = end;
        break;
      }
      this.#waiting
        .shift()
        ?.resolve(size === undefined ? null : { type, content: rest.subarray(newline + 1, end - 1) });
      rest = rest.subarray(end);
    }
    this.#chunks = [rest];
    this.#size = rest.length;
    if (this.#waiting.length === 0) this.#hold("unref");
  }

  #hold(method: "ref" | "unref"): void {
    this.#child[method]();
    for (const pipe of [this.#child.stdout, this.#child.stderr]) (pipe as Socket)[method]();
  }

  #fail(error: Error): void {
    this.end();
    for (const { reject } of this.#waiting.splice(0)) reject(error);
  }
}
