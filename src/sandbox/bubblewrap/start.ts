import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { programPath } from "../../util/package.ts";
import { type Network, openNetwork } from "../network/network.ts";
import { launchFolders } from "../process/leftovers.ts";
import { type Confinement, neverStarted, type Running } from "../sandbox.ts";
import { spawnAlone } from "../spawn.ts";
import { fileSystemOf, folders, socketsFolder } from "./file-system.ts";
import { initScript } from "./init.ts";
import { isolation } from "./isolation.ts";
import { watch } from "./watch.ts";

/** What the trial found on this machine. */
interface Machine {
  bwrap: string;
  perl: { path: string; shown: string[] };
  hidden: readonly string[];
  tmpfsSize: string[];
}

export async function start(confinement: Confinement, { bwrap, perl, hidden, tmpfsSize }: Machine): Promise<Running> {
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
      fileSystemOf({ ...confinement, shown }, { folder, hidden, tmpfsSize }),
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
