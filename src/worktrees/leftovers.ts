import { statfsSync } from "node:fs";
import { endProcessesOf } from "../sandbox/process/leftovers.ts";
import { deadOwners } from "../store/owner.ts";
import { UserError } from "../util/errors.ts";
import { discard, resumeDiscarding } from "./trash.ts";

/** Ends the processes and removes the worktrees of every owner that has died. */
export async function removeLeftovers(home: string): Promise<void> {
  const dead = deadOwners(home);
  for (const { id } of dead) await endProcessesOf(id);
  resumeDiscarding(home);
  discard(
    home,
    dead.map(({ folder }) => folder),
  );
  // An owner that cannot be forgotten yet stays on record, so the next start tries again.
  await Promise.allSettled(dead.map(({ forget }) => forget()));
}

const megabyte = 1024 * 1024;

/** Work is refused while there is still room to record that it was. */
export function requireFreeSpace(home: string, leastBytes: number = 512 * megabyte): void {
  const { bavail, bsize, blocks, files, ffree } = statfsSync(home);
  const remedy = "Free some space there, or set DIVISI_HOME to a folder on a larger disk.";
  // Some file systems report no figures at all.
  if (blocks > 0 && bavail * bsize < leastBytes) {
    const [free, needed] = [bavail * bsize, leastBytes].map((bytes) => Math.floor(bytes / megabyte));
    const cause = `The disk that holds DIVISI_HOME is nearly full: ${free} MB are free, and work needs ${needed} MB.`;
    throw new UserError({ cause, remedy });
  }
  if (files > 0 && ffree < 1000) {
    throw new UserError({ cause: `The disk that holds DIVISI_HOME has room for only ${ffree} more files.`, remedy });
  }
}
