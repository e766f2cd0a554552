import { randomBytes } from "node:crypto";
import { readdir, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { sha256 } from "../../util/digest.ts";
import { endAll, processesOf } from "./process-table.ts";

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
