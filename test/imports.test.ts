import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";

/** Each may import only those before it. The picture in docs/architecture.md shows the same order. */
const layers = [
  "util",
  "orchestrator/core",
  "git",
  "store",
  "config",
  "audit",
  "adapters",
  "sandbox",
  "model-gateway",
  "worktrees",
  "gates",
  "orchestrator/runtime",
  "runner",
  "conformance",
  "github",
  "local",
  "dashboard",
  "wiring.ts",
  "app.ts",
  "server",
  "index.ts",
  "cli",
];

const sources = readdirSync("src", { recursive: true, encoding: "utf8" })
  .filter((path) => path.endsWith(".ts"))
  .map((path) => join("src", path));

// Imports of types and lazy imports count too.
const imports = sources.flatMap((file) =>
  [...readFileSync(file, "utf8").matchAll(/(?:^import |^(?:import|export|\}) .*from |\bimport\(\s*)"([^"]+)"/gm)].map(
    ([, name = ""]) => ({ file, target: name.startsWith(".") ? join(dirname(file), name) : name }),
  ),
);
const ownImports = imports.filter(({ target }) => /^(src|testkit|test)\//.test(target));

const layerOf = (path: string) => layers.findIndex((layer) => `${path}/`.startsWith(`src/${layer}/`));

test("every file is in a layer, and imports only its own and those before it", () => {
  expect(sources.filter((file) => layerOf(file) < 0)).toEqual([]);
  expect(ownImports.filter(({ file, target }) => layerOf(target) < 0 || layerOf(target) > layerOf(file))).toEqual([]);
});

/** Circles among the files and folders that share a parent, at any depth. The orchestrator's two layers count apart. */
function circlesIn(edges: { file: string; target: string }[]) {
  const graph = new Map<string, Set<string>>();
  for (const { file, target } of edges) {
    const [from, to] = [file, target].map((path) => path.replace("orchestrator/", "orchestrator-").split("/"));
    const depth = from.findIndex((part, index) => part !== to[index]) + 1;
    const node = from.slice(0, depth).join("/");
    graph.set(node, (graph.get(node) ?? new Set()).add(to.slice(0, depth).join("/")));
  }
  const circles: string[] = [];
  const visited = new Set<string>();
  const visit = (node: string, trail: string[]) => {
    if (trail.includes(node)) circles.push([...trail.slice(trail.indexOf(node)), node].join(" → "));
    else if (!visited.has(node)) for (const next of graph.get(node) ?? []) visit(next, [...trail, node]);
    visited.add(node);
  };
  for (const node of graph.keys()) visit(node, []);
  return circles;
}

test("a circle between two folders is found, though no file of theirs is in one", () => {
  const edges = [
    { file: "src/a/one.ts", target: "src/b/one.ts" },
    { file: "src/b/two.ts", target: "src/a/two.ts" },
  ];
  expect(circlesIn(edges)).toEqual(["src/a → src/b → src/a"]);
});

test("no files or folders import each other in a circle", () => {
  expect(circlesIn(ownImports)).toEqual([]);
});

const core = /^src\/orchestrator\/core\//;

test.each([
  [
    "the pure core imports only itself and pure helpers",
    core,
    /^(?!src\/orchestrator\/core\/|src\/util\/(text|lists|path-matcher|errors)\.ts$|zod$)/,
  ],
  [
    "only the App and the GitHub forge import Probot or Octokit",
    /^(?!src\/(app\.ts$|server\/|github\/))/,
    /^(probot|@octokit\/|@probot\/)/,
  ],
  ["only one module imports execa", /^(?!src\/util\/exec\.ts$)/, /^execa$/],
  ["only the store knows a database", /^(?!src\/store\/)/, /^(kysely|libsql|pg|pg-boss)$/],
])("%s", (_, files, forbidden) => {
  const judged = imports.filter(({ file }) => files.test(file));
  expect(judged).not.toEqual([]);
  expect(judged.filter(({ target }) => forbidden.test(target))).toEqual([]);
});

test("the pure core reads no clock, dice or environment", () => {
  const impure = /Date\.now|new Date\(\)|Math\.random|process\.|performance\.|setTimeout/;
  expect(sources.filter((file) => core.test(file) && impure.test(readFileSync(file, "utf8")))).toEqual([]);
});

test("no process is started around src/util/exec.ts", () => {
  const valueImport = /^import (?!type )[^;]*"node:child_process"/m;
  expect(sources.filter((file) => valueImport.test(readFileSync(file, "utf8")))).toEqual([]);
});
