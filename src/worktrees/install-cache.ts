import { execFile } from "node:child_process";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import type { Trash } from "./trash.ts";
import { walk } from "./walk.ts";

/** A file or folder that an install made. */
export interface Part {
  within: "worktree" | "home";
  path: string;
  isFolder: boolean;
}

/** The nth part lies at `folder/n`. No process is ever given a way to write there. */
export interface Install {
  key: string;
  folder: string;
  parts: Part[];
  output: string;
  files: number;
  bytes: number;
  users: number;
  idle: NodeJS.Timeout;
}

const mostInstalls = 16;
const mostBytes = 10 * 1024 ** 3;
const idleMs = 24 * 60 * 60 * 1000;

/** Finished installs, by key. It lives as long as the process, so a new toolchain or new grants start afresh. */
export class InstallCache {
  /** The least recently used comes first. */
  readonly #installs = new Map<string, Install>();

  constructor(private readonly trash: Trash) {}

  /** It is not removed before its `release`. */
  use(key: string): Install | undefined {
    const install = this.#installs.get(key);
    if (!install) return undefined;
    this.#installs.delete(key);
    this.#installs.set(key, install);
    install.users++;
    return install;
  }

  release(install: Install): void {
    install.users--;
    install.idle.refresh();
    this.#trim();
  }

  /** Takes a copy, since the files may have hard links in the place that they were made in. */
  async add(key: string, parts: Part[], sourceOf: (part: Part) => string, output: string): Promise<void> {
    const folder = this.trash.freshPath();
    let [files, bytes] = [0, 0];
    try {
      mkdirSync(folder);
      for (const [index, part] of parts.entries()) await copy(sourceOf(part), join(folder, String(index)));
      await walk(folder, "", (_, stats) => {
        files++;
        bytes += stats.blocks * 512;
        return true;
      });
    } catch {
      // The install itself stands, and the next worktree makes its own.
      return this.trash.add(folder);
    }
    const idle = setTimeout(() => this.#remove(install), idleMs).unref();
    const install: Install = { key, folder, parts, output, files, bytes, users: 0, idle };
    this.#installs.set(key, install);
    this.#trim();
  }

  close(): void {
    for (const { idle } of this.#installs.values()) clearTimeout(idle);
  }

  #trim(): void {
    for (const install of this.#installs.values()) {
      const bytes = [...this.#installs.values()].reduce((sum, each) => sum + each.bytes, 0);
      if (this.#installs.size > mostInstalls || bytes > mostBytes) this.#remove(install);
    }
  }

  #remove(install: Install): void {
    if (install.users > 0) return;
    clearTimeout(install.idle);
    this.#installs.delete(install.key);
    this.trash.add(install.folder);
  }
}

/** `cp` is several times faster than `fs.cp`, and shares blocks where the file system can. */
export async function copy(from: string, to: string): Promise<void> {
  await promisify(execFile)("cp", ["-a", "--", from, to], { env: { PATH: process.env.PATH } });
}
