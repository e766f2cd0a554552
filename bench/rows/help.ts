import assert from "node:assert/strict";
import { type Figure, medians, ratio, timed } from "../support/measure.ts";
import { divisi, execute } from "../support/product.ts";

export async function help(): Promise<Figure[]> {
  const ms = await medians(21, {
    node: () => timed(() => execute(process.execPath, ["-e", "0"])),
    help: () => timed(async () => assert.match((await execute(process.execPath, [divisi, "--help"])).stdout, /serve/)),
  });
  return [ratio("`divisi --help`, against `node -e 0`", ms.help, ms.node, 2.5)];
}
