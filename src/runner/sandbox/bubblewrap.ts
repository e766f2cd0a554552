import { type ChildProcess, execFile, spawnSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, existsSync, mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { finished } from "node:stream/promises";
import { programPath } from "../../package.ts";
import { type Network, openNetwork } from "../network/network.ts";
import { launchFolders } from "../process/leftovers.ts";
import { signalAll } from "../process/process-table.ts";
import type { Toolchains } from "../process/toolchains.ts";
import { fileSystemOf, folders, socketsFolder, systemArguments } from "./file-system.ts";
import { initScript } from "./init.ts";
import { type Confinement, neverStarted, type Running, type Sandbox } from "./sandbox.ts";
import { spawnAlone } from "./spawn.ts";

export interface BubblewrapOptions {
  locate: Toolchains["locate"];
  hidden: readonly string[];
}

// Many tools refuse to run as root, or try to do what only root can.
const user = { uid: process.getuid?.() || 1000, gid: process.getgid?.() || 1000 };
const isolation = [
  ["--unshare-user", "--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"],
  ["--uid", String(user.uid), "--gid", String(user.gid), "--hostname", "sandbox", "--cap-drop", "ALL"],
  ["--die-with-parent", "--new-session", "--as-pid-1"],
].flat();
const tmpfsSize = ["--size", String(2 * 2 ** 30)];

/** The sandbox if a trial of it works, or else what stands in its way. */
export async function tryBubblewrap(
  home: string,
  { locate, hidden }: BubblewrapOptions,
): Promise<{ sandbox?: Sandbox; obstacle?: string }> {
  if (process.platform !== "linux") return { obstacle: "it needs Linux" };
  const bwrap = locate("bwrap")?.path;
  const perl = locate("/usr/bin/perl") ?? locate("perl");
  if (!bwrap) return { obstacle: "`bwrap` is not on PATH" };
  if (!perl) return { obstacle: "its first process needs `perl`, which is not on PATH" };

  const trial = (args: string[]): string[] => [...isolation, ...systemArguments(), ...args, "--", "/bin/sh", "-c", ":"];
  const complaintAbout = (args: string[]): Promise<string | null> =>
    new Promise((resolve) => {
      execFile(bwrap, trial(args), { env: {}, timeout: 30_000 }, (error, _, stderr) =>
        resolve(error && (stderr.trim().replace(/\.$/, "") || "a trial of it failed")),
      );
    });
  // Older versions cannot limit the size of /tmp.
  const canLimit = (await complaintAbout([...tmpfsSize, "--tmpfs", "/tmp"])) === null;
  const obstacle = canLimit ? null : await complaintAbout([]);
  if (obstacle) return { obstacle };

  let canOverlay: boolean | undefined;
  const tools = { bwrap, perl, hidden, tmpfsSize: canLimit ? tmpfsSize : [] };
  return {
    sandbox: {
      name: "bubblewrap",
      canOverlay(): boolean {
        canOverlay ??= tryOverlay(
          home,
          (args) => spawnSync(bwrap, trial(args), { env: {}, timeout: 30_000 }).status === 0,
        );
        return canOverlay;
      },
      inside: () => folders,
      start: (confinement) => start(confinement, tools),
    },
  };
}

/** Where the worktrees are, since not every file system can hold an overlay's changes. */
function tryOverlay(home: string, works: (args: string[]) => boolean): boolean {
  mkdirSync(home, { recursive: true, mode: 0o700 });
  const root = mkdtempSync(join(home, "overlay-trial-"));
  const [lower, upper, work] = [join(root, "lower"), join(root, "upper"), join(root, "work")];
  try {
    for (const folder of [lower, upper, work]) mkdirSync(folder);
    return works(["--overlay-src", lower, "--overlay", upper, work, "/overlay"]);
  } finally {
    // The kernel leaves this one without any permission.
    if (existsSync(join(work, "work"))) chmodSync(join(work, "work"), 0o700);
    rmSync(root, { recursive: true, force: true });
  }
}

interface Tools {
  bwrap: string;
  perl: { path: string; shown: string[] };
  hidden: readonly string[];
  tmpfsSize: string[];
}

async function start(confinement: Confinement, { bwrap, perl, hidden, tmpfsSize }: Tools): Promise<Running> {
  const folder = join(launchFolders, confinement.mark);
  let network: Network | undefined;
  const release = async (): Promise<void> => {
    network?.[Symbol.dispose]();
    rmSync(folder, { recursive: true, force: true });
  };
  mkdirSync(folder, { mode: 0o700 });
  try {
    network = await openNetwork(folder, confinement.network, confinement.onBlocked);
    const shown = [...confinement.shown, ...perl.shown];
    const args = [
      [...isolation, "--info-fd", "4"],
      fileSystemOf({ ...confinement, shown }, { folder, hidden, user, tmpfsSize }),
      ["--chdir", folders.worktree, "--", perl.path, "-e", initScript, "--"],
      [process.execPath, programPath("bridge"), socketsFolder, network.ports.join(",")],
      [confinement.command, ...confinement.args],
    ].flat();
    // Variables go in the environment and never in the arguments, which every user of the machine can read.
    const child = await spawnAlone(bwrap, args, {
      cwd: "/",
      env: { ...network.env, ...confinement.env, PERL_BADLANG: "0" },
      stdio: [confinement.stdin, "pipe", "pipe", "pipe", "pipe"],
    });
    return { ...(child ? watch(child) : neverStarted), [Symbol.asyncDispose]: release };
  } catch (error) {
    await release();
    throw error;
  }
}

/** Bubblewrap exits after process 1, and the kernel lets that go only after every other process in the sandbox. */
function watch(child: ChildProcess): Omit<Running, typeof Symbol.asyncDispose> {
  const heard = { complaint: "", report: "", info: "" };
  let wanted: NodeJS.Signals | undefined;
  const hasStarted = (): boolean => /^started$/m.test(heard.report);
  // Process 1 ignores SIGTERM until it is ready, and its pid is not known at once.
  const deliver = (): void => {
    const init = /"child-pid": (\d+)\D/.exec(heard.info)?.[1];
    if (!wanted || !init || child.exitCode !== null || child.signalCode !== null) return;
    if (wanted === "SIGKILL" || hasStarted()) signalAll([Number(init)], wanted);
  };
  const listen = (name: keyof typeof heard, fd: 2 | 3 | 4): Promise<void> => {
    const stream = (child.stdio[fd] as Readable).on("data", (chunk) => {
      if (heard[name].length > 4096) return;
      heard[name] += chunk;
      if (name !== "complaint") deliver();
    });
    return finished(stream, { writable: false }).catch(() => {});
  };
  const closed = [listen("complaint", 2), listen("report", 3), listen("info", 4)];
  const send = (signal: NodeJS.Signals): void => {
    wanted = signal;
    deliver();
  };

  return {
    child,
    terminate: () => send("SIGTERM"),
    kill: () => send("SIGKILL"),
    ended: Promise.all([once(child, "exit"), ...closed]).then(([[code]]) => {
      if (!hasStarted() && !wanted) throw new Error(`The sandbox did not start: ${heard.complaint.trim()}`);
      return { started: !heard.report.includes("not-started"), code: heard.report.includes("signalled") ? null : code };
    }),
  };
}
