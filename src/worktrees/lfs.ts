import { chmodSync, existsSync, statSync } from "node:fs";
import { copyFile } from "node:fs/promises";
import { join } from "node:path";
import type { Remote } from "../git/mirror.ts";
import { onDisk } from "../git/names.ts";
import type { Notice } from "../orchestrator/core/model/values.ts";
import { messageOf } from "../util/errors.ts";
import { plural } from "../util/text.ts";
import { type Checkout, lfsPathsAmong } from "./checkout.ts";
import { readPlainFile } from "./files.ts";

export interface Pointer {
  oid: string;
  size: number;
}

export const mostPointerBytes = 1024;

export function parsePointer(content: Buffer | null): Pointer | null {
  const text = content && content.length <= mostPointerBytes ? content.toString("latin1") : "";
  const [, oid, size] =
    /^version https:\/\/\S+\/spec\/v1\r?\noid sha256:([0-9a-f]{64})\r?\nsize (\d+)\s*$/.exec(text) ?? [];
  return oid === undefined ? null : { oid, size: Number(size) };
}

/** The files among `paths` that stand for LFS content. */
export async function pointersAmong(checkout: Checkout, paths: string[]): Promise<Map<string, Pointer>> {
  const pointers = new Map<string, Pointer>();
  for (const path of await lfsPathsAmong(checkout, paths)) {
    const pointer = parsePointer(readPlainFile(checkout.root, path, mostPointerBytes));
    if (pointer) pointers.set(path, pointer);
  }
  return pointers;
}

/** Puts the content in each pointer's place, and says why for those that it could not. */
export async function replacePointers(
  { mirror, root }: Checkout,
  pointers: Map<string, Pointer>,
  remote: () => Promise<Remote>,
): Promise<Map<string, string>> {
  const missing = [...pointers.values()].filter(({ oid }) => !existsSync(contentPath(mirror.path, oid)));
  let faults = new Map<string, string>();
  if (missing.length > 0) {
    const { fetchContent } = await import("./lfs-transfer.ts");
    faults = await remote()
      .then((source) => fetchContent(mirror.path, source, missing))
      .catch((error) => new Map(missing.map(({ oid }) => [oid, messageOf(error)])));
  }
  const reasons = new Map<string, string>();
  for (const [path, { oid }] of pointers) {
    const fault = faults.get(oid);
    if (fault !== undefined) {
      reasons.set(path, fault);
      continue;
    }
    const { mode } = statSync(onDisk(root, path));
    await copyFile(contentPath(mirror.path, oid), onDisk(root, path));
    chmodSync(onDisk(root, path), mode);
  }
  return reasons;
}

/** Where Git LFS keeps content in a git directory. A mirror does the same. */
export function contentPath(gitFolder: string, oid: string): string {
  return join(gitFolder, "lfs/objects", oid.slice(0, 2), oid.slice(2, 4), oid);
}

/** One notice for each reason, since a repository may have thousands of such files. */
export function lfsNotices(reasons: Map<string, string>): Notice[] {
  const byReason = new Map<string, string[]>();
  for (const [path, reason] of reasons) (byReason.get(reason) ?? byReason.set(reason, []).get(reason))?.push(path);
  return [...byReason].slice(0, 20).map(([reason, [path = "", ...others]]) => ({
    kind: "missing-content",
    path,
    detail: `The LFS content of this file${others.length > 0 ? ` and ${plural(others.length, "other")}` : ""} is missing: ${reason}`,
  }));
}
