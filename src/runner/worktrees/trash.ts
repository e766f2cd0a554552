import { execFile } from "node:child_process";
import { renameSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";

const batchMs = 500;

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
    this.#timer ??= setTimeout(() => this.#deleteWaiting(), batchMs).unref();
  }

  /** Deletes the whole folder. */
  async close(): Promise<void> {
    clearTimeout(this.#timer);
    await this.#deleting;
    await removeFolders([this.folder]);
  }

  #deleteWaiting(): void {
    const batch = this.#waiting.splice(0);
    this.#timer = undefined;
    // What cannot be deleted now is tried again with the whole folder.
    this.#deleting = this.#deleting.then(() => removeFolders(batch)).catch(() => {});
  }
}

/** `rm` is several times faster than `fs.rm`, and leaves the thread pool free. */
export async function removeFolders(folders: string[]): Promise<void> {
  const remove = (): Promise<void> => runTool("rm", ["-rf", "--", ...folders]);
  try {
    await remove();
  } catch {
    // Go's module cache, for one, is read-only.
    await runTool("find", [...folders, "-type", "d", "!", "-perm", "-700", "-exec", "chmod", "u+rwx", "{}", ";"]).catch(
      () => {},
    );
    await remove();
  }
}

export async function runTool(command: string, args: string[]): Promise<void> {
  await promisify(execFile)(command, args, { env: { PATH: process.env.PATH }, maxBuffer: 64 * 1024 * 1024 });
}
