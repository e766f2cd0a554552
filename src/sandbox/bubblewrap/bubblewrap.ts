import { execFile, spawnSync } from "node:child_process";
import { chmodSync, existsSync, mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Toolchains } from "../process/toolchains.ts";
import type { Sandbox } from "../sandbox.ts";
import { folders, systemArguments } from "./file-system.ts";
import { isolation } from "./isolation.ts";
import { start } from "./start.ts";

export interface BubblewrapOptions {
  locate: Toolchains["locate"];
  hidden: readonly string[];
}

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
  const machine = { bwrap, perl, hidden, tmpfsSize: canLimit ? tmpfsSize : [] };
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
      start: (confinement) => start(confinement, machine),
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
