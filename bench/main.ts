// `npm run bench [-- NAME…]`. It exits with 1 when a target is missed or a benchmark finds its work undone.
import { execFileSync } from "node:child_process";
import { cpus, loadavg, totalmem } from "node:os";
import { errorMessage } from "../src/util/errors.ts";
import { benchmarks } from "./rows/index.ts";
import type { Figure } from "./support/measure.ts";
import { cleanUp } from "./support/scratch.ts";

const known = Object.keys(benchmarks);
const asked = process.argv.slice(2);
const unknown = asked.filter((name) => !known.includes(name));
if (unknown.length > 0) {
  console.error(`There is no benchmark named ${unknown.join(" or ")}. Choose from ${known.join(", ")}.`);
  process.exit(2);
}
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => cleanUp().finally(() => process.exit(1)));

const git = execFileSync("git", ["--version"], { encoding: "utf8" }).trim();
const memory = `${Math.round(totalmem() / 2 ** 30)} GiB`;
console.log(`${cpus().length} × ${cpus()[0]?.model}, ${memory}, Node ${process.versions.node}, ${git}\n`);
console.log("| Benchmark | Measure | Figure | Target | Held | Load before |\n|---|---|---|---|---|---|");

for (const [name, benchmark] of Object.entries(benchmarks)) {
  if (asked.length > 0 && !asked.includes(name)) continue;
  const load = loadavg()[0]?.toFixed(1);
  const figures = await benchmark().catch((error): Figure[] => {
    console.error(error);
    const figure = errorMessage(error).split("\n", 1).join();
    return [{ measure: "Its work", figure, target: { text: "done", held: false } }];
  });
  for (const { measure, figure, target } of figures) {
    const held = target ? (target.held ? "yes" : "NO") : "";
    console.log(`| ${name} | ${measure} | ${figure} | ${target?.text ?? ""} | ${held} | ${load} |`);
    if (target?.held === false) process.exitCode = 1;
  }
}
await cleanUp();
