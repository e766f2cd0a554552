import { spawn } from "node:child_process";
import type { Socket } from "node:net";
import { createInterface } from "node:readline";
import { shellWord } from "../util/text.ts";

const patienceMs = 1000;

/**
 * Starts commands from one small shell. Each fork of Node's own large process holds up its thread for milliseconds, and
 * a shell's does not. The shell ends with this process, and keeps it alive only while a command runs.
 */
export class WaitingShell {
  ended = false;
  readonly #child = spawn("/bin/sh", [], { env: {}, cwd: "/", stdio: ["pipe", "pipe", "ignore"] });
  readonly #running = new Map<string, (succeeded: boolean) => void>();
  #count = 0;

  constructor() {
    this.#child.on("error", () => this.#end()).unref();
    this.#child.stdin.on("error", () => {});
    createInterface(this.#child.stdout)
      .on("line", (line) => this.#finish(line))
      .on("close", () => this.#end());
  }

  /** The command has no input, and its output is dropped. The names in `env` must be Divisi's own. */
  succeeds(command: string[], env: NodeJS.ProcessEnv): Promise<boolean> {
    const id = String(this.#count++);
    const variables = Object.entries(env).map(([name, value = ""]) => `${name}=${shellWord(value)}`);
    (this.#child.stdout as Socket).ref();
    this.#child.stdin.write(`{ ${[...variables, ...command.map(shellWord)].join(" ")} >&2; echo ${id} $?; } &\n`);
    const overdue = setTimeout(() => this.#retire(), patienceMs);
    return new Promise<boolean>((resolve) => this.#running.set(id, resolve)).finally(() => clearTimeout(overdue));
  }

  /** A job that could not fork, or was killed, never answers. Without more input, the output ends once every job has. */
  #retire(): void {
    this.ended = true;
    this.#child.stdin.end();
  }

  #finish(line: string): void {
    const [id = "", status] = line.split(" ");
    this.#running.get(id)?.(status === "0");
    this.#running.delete(id);
    if (this.#running.size > 0) return;
    // Until it waits, a shell remembers every job.
    this.#child.stdin.write("wait\n");
    (this.#child.stdout as Socket).unref();
  }

  #end(): void {
    this.ended = true;
    for (const resolve of this.#running.values()) resolve(false);
  }
}
