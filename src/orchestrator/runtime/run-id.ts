import { randomUUID } from "node:crypto";
import { sha256 } from "../../util/digest.ts";

/** Sorts by time and is safe in a branch's name. The same time and seed give the same id, so a trigger starts one run. */
export function newRunId(at: Date, seed: string = randomUUID()): string {
  const time = at
    .toISOString()
    .replace(/[-:]|\.\d+Z/g, "")
    .replace("T", "-");
  return `${time}-${sha256(seed).slice(0, 6)}`;
}
