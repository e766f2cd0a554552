import { randomBytes } from "node:crypto";
import { existsSync, readdirSync } from "node:fs";
import { readdir, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { sha256 } from "../../digest.ts";
import { textOf } from "./host-files.ts";

/** Every launch's processes inherit its mark in this variable. They are found by it, since a pid can be reused. */
export const markVariable = "DIVISI_LAUNCH";

/** Where a launch keeps its sockets, whose paths may be about 100 bytes long. */
export const launchFolders: string = tmpdir().length <= 40 ? tmpdir() : "/tmp";

/** Ends the processes of an owner that has died, sandbox or not, and removes their launches' folders. */
export async function endProcessesOf(owner: string): Promise<void> {
  const prefix = markPrefixOf(owner);
  await endAll(() => processesOf(prefix));
  const names = (await readdir(launchFolders)).filter((name) => name.startsWith(prefix));
  await Promise.all(names.map((name) => rm(join(launchFolders, name), { recursive: true, force: true })));
}

export function newMark(owner: string): string {
  return markPrefixOf(owner) + randomBytes(8).toString("hex");
}

function markPrefixOf(owner: string): string {
  return `divisi-${sha256(owner).slice(0, 16)}-`;
}

export const canListProcesses: boolean = existsSync("/proc/self/stat");

/**
 * The living processes whose mark starts so, with those that dropped it but share a session with one or descend from
 * one. Each launch starts a session, so no stranger is in it. `leader` is a launch's first process, if just now alive.
 */
export function processesOf(mark: string, leader?: number): number[] {
  if (!canListProcesses) return [];
  const living = readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name))
    .flatMap((name) => {
      const stat = textOf(`/proc/${name}/stat`);
      const [state, parent, , session] = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
      return stat && state !== "Z" ? [{ pid: Number(name), parent: Number(parent), session: Number(session) }] : [];
    });
  const ownSession = living.find(({ pid }) => pid === process.pid)?.session;
  const others = living.filter(({ session }) => session !== ownSession && session !== 0);
  const found = new Set(
    others.filter(
      ({ pid, session }) =>
        session === leader || `\0${textOf(`/proc/${pid}/environ`)}`.includes(`\0${markVariable}=${mark}`),
    ),
  );
  for (const { pid, session } of found) {
    for (const other of others) if (other.session === session || other.parent === pid) found.add(other);
  }
  return [...found].map(({ pid }) => pid);
}

const patienceMs = 5000;

/** Kills until none is left, since one may fork meanwhile. It gives up on those that it may not signal. */
export async function endAll(find: () => number[]): Promise<void> {
  const deadline = performance.now() + patienceMs;
  while (signalAll(find(), "SIGKILL") > 0 && performance.now() < deadline) await delay(2);
}

/** How many were reached. */
export function signalAll(pids: readonly number[], signal: NodeJS.Signals | 0): number {
  return pids.filter((pid) => {
    try {
      return process.kill(pid, signal);
    } catch {
      return false;
    }
  }).length;
}
