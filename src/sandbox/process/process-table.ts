import { readdirSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { readTextOrEmpty } from "../../util/host-files.ts";

/** Every launch's processes inherit its mark in this variable. They are found by it, since a pid can be reused. */
export const markVariable = "DIVISI_LAUNCH";

export interface ProcessEntry {
  pid: number;
  parent: number;
  session: number;
  startedAtTick: number;
  isZombie: boolean;
}

/** The first process of a launch in progress. */
export interface Leader extends ProcessEntry {
  forksBefore: number;
}

let ownSession: number | undefined;

/**
 * The living processes whose mark starts so, with those that dropped it but share a session with one or descend from
 * one. Each launch starts a session, so no stranger is in it.
 */
export function processesOf(mark: string, leader?: Leader): number[] {
  ownSession ??= entryOf(process.pid)?.session;
  if (ownSession === undefined) return [];
  const pids = readdirSync("/proc").map(Number);
  const lowest = leader ? lowestPidSince(leader) : 1;
  const candidates = pids
    .flatMap((pid) => (pid >= lowest ? (entryOf(pid) ?? []) : []))
    .filter(({ isZombie, session }) => !isZombie && session !== ownSession && session !== 0)
    .filter(({ startedAtTick }) => startedAtTick >= (leader?.startedAtTick ?? 0));
  const isMarked = (pid: number): boolean =>
    `\0${readTextOrEmpty(`/proc/${pid}/environ`)}`.includes(`\0${markVariable}=${mark}`);
  // A pid is not handed out again while a session bears its number, so one that was means that the session is over.
  const isReused = candidates.some((each) => each.pid === leader?.pid && each.startedAtTick !== leader.startedAtTick);
  const found = new Set(
    candidates.filter(({ pid, session }) => (session === leader?.pid && !isReused) || isMarked(pid)),
  );
  for (const { pid, session } of found) {
    for (const other of candidates) if (other.session === session || other.parent === pid) found.add(other);
  }
  return [...found].map(({ pid }) => pid);
}

export function leaderOf(pid: number): Leader | undefined {
  const entry = entryOf(pid);
  return entry && { ...entry, forksBefore: forksSinceBoot() };
}

/** Pids rise until they wrap around, which a few forks cannot do unseen. So a short launch need not read older processes. */
function lowestPidSince({ pid, forksBefore }: Leader): number {
  const lastPid = Number(readTextOrEmpty("/proc/sys/kernel/ns_last_pid"));
  return forksBefore > 0 && forksSinceBoot() - forksBefore < 1000 && lastPid >= pid ? pid : 1;
}

function forksSinceBoot(): number {
  return Number(/^processes (\d+)/m.exec(readTextOrEmpty("/proc/stat"))?.[1]);
}

function entryOf(pid: number): ProcessEntry | undefined {
  const stat = readTextOrEmpty(`/proc/${pid}/stat`);
  if (stat === "") return undefined;
  // The name before these may hold spaces and brackets.
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ", 20);
  return {
    pid,
    parent: Number(fields[1]),
    session: Number(fields[3]),
    startedAtTick: Number(fields[19]),
    isZombie: fields[0] === "Z",
  };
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
