// `npm run bench [-- NAME|PATH…]`. It exits with 1 when a target is missed or a benchmark finds its work undone.
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { cpus, loadavg, totalmem } from "node:os";
import { basename, join, resolve } from "node:path";
import { errorMessage } from "../src/util/errors.ts";
import { benchmarks } from "./rows/index.ts";
import { realRepository } from "./rows/real-repository.ts";
import type { Benchmark, Figure } from "./support/measure.ts";
import { cleanUp } from "./support/scratch.ts";

const known = Object.keys(benchmarks);
const asked = process.argv.slice(2);
const chosen = (asked.length > 0 ? asked : known).map((name): [string, Benchmark] => {
  const named = known.includes(name) && benchmarks[name];
  if (named) return [name, named];
  // npm runs a script in the package's folder, and says where it was started.
  const path = resolve(process.env.INIT_CWD ?? ".", name);
  if (existsSync(join(path, ".git"))) return [basename(path), () => realRepository(path)];
  console.error(
    `${name} is neither a benchmark nor a repository. Give a repository's root, or one of ${known.join(", ")}.`,
  );
  return process.exit(2);
});
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => cleanUp().finally(() => process.exit(1)));

const git = execFileSync("git", ["--version"], { encoding: "utf8" }).trim();
const memory = `${Math.round(totalmem() / 2 ** 30)} GiB`;
console.log(`${cpus().length} × ${cpus()[0]?.model}, ${memory}, Node ${process.versions.node}, ${git}\n`);
console.log("| Benchmark | Measure | Figure | Target | Held | Load before |\n|---|---|---|---|---|---|");

for (const [name, benchmark] of chosen) {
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
