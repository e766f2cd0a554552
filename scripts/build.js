// Builds dist/: the command, the library, and each `*.program.ts` as one file that runs alone in a sandbox.
import { execFileSync } from "node:child_process";
import { chmodSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { basename } from "node:path";
import { build } from "esbuild";

// Every run loads these, and one bundled file loads several times faster than their hundreds of modules.
const bundled = ["commander", "execa", "kysely", "picomatch", "yaml", "zod"];
const { dependencies } = JSON.parse(readFileSync("package.json", "utf8"));

const common = {
  bundle: true,
  platform: "node",
  format: "esm",
  target: "node20",
  logLevel: "warning",
  banner: {
    js: 'import { createRequire as __requireFrom } from "node:module"; const require = __requireFrom(import.meta.url);',
  },
};

const programs = readdirSync("src", { recursive: true })
  .filter((path) => path.endsWith(".program.ts"))
  .map((path) => ({ in: `src/${path}`, out: basename(path, ".program.ts") }));

rmSync("dist", { recursive: true, force: true });
await Promise.all([
  build({
    ...common,
    entryPoints: { divisi: "src/cli/divisi.ts", index: "src/index.ts" },
    outdir: "dist",
    splitting: true,
    external: Object.keys(dependencies).filter((name) => !bundled.includes(name)),
  }),
  build({ ...common, entryPoints: programs, outdir: "dist/programs", outExtension: { ".js": ".mjs" } }),
]);
chmodSync("dist/divisi.js", 0o755);

if (process.argv.includes("--types")) {
  const options = ["--noEmit", "false", "--declaration", "--emitDeclarationOnly", "--outDir", "dist/types"];
  execFileSync("node_modules/.bin/tsc", options, { stdio: "inherit" });
}
