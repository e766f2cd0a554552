import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, renameSync } from "node:fs";
import { join, resolve } from "node:path";

const batchMs = 500;
const patienceMs = 3000;

/** Deleting a checkout can take most of a minute, so it is moved aside at once and deleted off the run's path. */
export class Trash {
  #count = 0;
  #waiting: string[] = [];
  #timer: NodeJS.Timeout | undefined;
  #deleting: Promise<void> = Promise.resolve();

  constructor(private readonly folder: string) {}

  /** A path that nothing has used, from which things can be renamed into place. */
  freshPath(): string {
    return join(this.folder, `x${this.#count++}`);
  }

  /** Frees the path, and gives the one where its content now lies. */
  moveAside(path: string): string {
    const aside = this.freshPath();
    renameSync(path, aside);
    return aside;
  }

  add(path: string): void {
    this.#waiting.push(path);
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      this.#deleting = this.#deleting.then(() => remove(this.#waiting.splice(0)));
    }, batchMs).unref();
  }

  /** What is still waiting goes with the whole folder. */
  close(): void {
    clearTimeout(this.#timer);
    this.#waiting = [];
  }
}

/**
 * Takes folders out of their owner's and deletes them. Only this process's exit waits for that, and only a moment, after
 * which the deleting goes on alone.
 */
export function discard(home: string, folders: string[]): void {
  const present = folders.filter((folder) => existsSync(folder));
  if (present.length > 0) mkdirSync(binOf(home), { recursive: true, mode: 0o700 });
  const moved = present.map((folder) => {
    const target = join(binOf(home), randomUUID());
    try {
      renameSync(folder, target);
      return target;
    } catch {
      // Another process took it first, or it is on another disk.
      return folder;
    }
  });
  const holdingExit = setTimeout(() => {}, patienceMs);
  void remove(moved).then(() => clearTimeout(holdingExit));
}

/** Takes up any deleting that a restart cut short. */
export function resumeDiscarding(home: string): void {
  if (existsSync(binOf(home))) void remove(readdirSync(binOf(home)).map((name) => join(binOf(home), name)));
}

function binOf(home: string): string {
  return resolve(home, "discarded");
}

// Some folders are read-only, such as those of Go's module cache.
const removal = 'rm -rf -- "$@" || { find "$@" -type d ! -perm -700 -exec chmod u+rwx {} ";"; rm -rf -- "$@"; }';

/** `rm` is several times faster than `fs.rm`, and leaves the thread pool free. */
async function remove(folders: string[]): Promise<void> {
  if (folders.length === 0) return;
  const options = { env: { PATH: process.env.PATH }, cwd: "/", detached: true, stdio: "ignore" } as const;
  const child = spawn("sh", ["-c", removal, "sh", ...folders.map((folder) => resolve(folder))], options);
  child.unref();
  await new Promise((done) => child.on("close", done).on("error", done));
}
