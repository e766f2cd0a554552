import { once } from "node:events";
import { mkdirSync, rmSync, symlinkSync } from "node:fs";
import { dirname } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import type { Folders } from "../adapters/invocation.ts";
import type { OperatorSettings } from "../config/settings.ts";
import { isWithin, realPathOrNull } from "../util/host-files.ts";
import type { SandboxDirs } from "./process/launch.ts";
import { endAll, leaderOf, processesOf, signalAll } from "./process/process-table.ts";
import { type Confinement, neverStarted, type Running, type Sandbox } from "./sandbox.ts";
import { spawnAlone } from "./spawn.ts";

/** Confines nothing. A process still gets its own folders and environment, and nothing outlives it. */
export function noSandbox(env: OperatorSettings["env"]): Sandbox {
  const proxies = Object.fromEntries(Object.entries(env).filter(([name]) => /^(?:https?|no)_proxy$/i.test(name)));
  return {
    name: "none",
    canOverlay: () => false,
    inside: ({ worktree, home, tmp }: SandboxDirs): Folders => ({ worktree, home, tmp }),
    start: (confinement) => start(confinement, proxies),
  };
}

async function start(confinement: Confinement, proxies: OperatorSettings["env"]): Promise<Running> {
  const { mark, place, command, args, env, stdin } = confinement;
  if (place.overlays.length > 0) throw new Error("Overlays need a sandbox. Check `canOverlay` first.");
  linkMounts(confinement);
  const child = await spawnAlone(command, args, {
    cwd: place.worktree,
    env: { ...proxies, ...env },
    stdio: [stdin, "pipe", "pipe"],
  });
  if (!child?.pid) return neverStarted;
  const [leader, group] = [leaderOf(child.pid), -child.pid];

  // Without /proc, its process group is all that can be found.
  const find = (): number[] => (leader ? processesOf(mark, leader) : [group]);
  let inGrace = false;
  return {
    child,
    terminate(): void {
      inGrace = true;
      signalAll(find(), "SIGTERM");
    },
    kill(): void {
      inGrace = false;
      signalAll(find(), "SIGKILL");
    },
    ended: once(child, "exit").then(async ([code]) => {
      // A shell dies at once of SIGTERM, while what it started may still be tidying up.
      while (inGrace && signalAll(find(), 0) > 0) await delay(20);
      await endAll(find);
      return { started: true, code };
    }),
    async [Symbol.asyncDispose](): Promise<void> {},
  };
}

/** A link stands in for a mount within the place. Others cannot be had. */
function linkMounts({ place, mounts }: Confinement): void {
  for (const { source, target = source } of mounts) {
    const real = realPathOrNull(source);
    if (!real || real === realPathOrNull(target) || ![place.home, place.tmp].some((own) => isWithin(target, own)))
      continue;
    mkdirSync(dirname(target), { recursive: true });
    rmSync(target, { recursive: true, force: true });
    symlinkSync(source, target);
  }
}
