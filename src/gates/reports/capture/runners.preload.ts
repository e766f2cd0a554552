// Loaded into each Node process of a gate. When the process is a known test runner, it has that runner leave a report.
import { randomUUID } from "node:crypto";
import { readFileSync, realpathSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { isMainThread } from "node:worker_threads";
import { runners } from "./runners.ts";

// This file lies in a `node_modules` folder, which every coverage tool leaves out.
const folder = dirname(__dirname);
const shims = join(folder, "bin");
const startsNodeByPath = /\/yarn(?:pkg|-[^/]+)?\.c?js$|\/node_modules\/(?:tsx\/dist\/cli|better-node-test\/)/;

try {
  if (process.env.NODE_TEST_CONTEXT || process.execArgv.includes("--test")) enterTests();
  else if (isMainThread && !process.env.DIVISI_IN_TESTS) recognize();
} catch (error) {
  // A version of a runner that is built differently must still run its tests.
  writeFileSync(`${newReport()}.problem`, `A test runner could not be asked for a report. ${error}`);
}

function recognize(): void {
  const entry = findEntry();
  const program = /.*\/node_modules\/(.*)/.exec(entry)?.[1];
  const source = entry && !program ? readFileSync(entry, "utf8") : "";
  const imports = (name: string): boolean => new RegExp(`(?:from|import|require) *\\(?["']${name}["']`).test(source);

  const runner = runners.find(({ bin, library }) => (program ? bin.test(program) : library && imports(library)));
  if (runner) {
    if (!runner.restarts) enterTests();
    runner.attach({ entry, enterTests, newReport });
  } else if (imports("(?:node:test|tap|(?:node:)?assert(?:/strict)?)")) enterTests();
  // These start Node by its full path, and would pass by the shim that adds the reporter and this preload.
  else if (startsNodeByPath.test(entry) || /["']--test["']/.test(source)) process.execPath = join(shims, "node");
}

/** Empty when the process has no file, as with `node -e`. */
function findEntry(): string {
  try {
    return realpathSync(require.resolve(process.argv[1] ?? ""));
  } catch {
    return "";
  }
}

/** A runner that the tests themselves start is a fixture, and gives no report. */
function enterTests(): void {
  const { env } = process;
  env.DIVISI_IN_TESTS = "1";
  env.PATH &&= env.PATH.split(delimiter)
    .filter((path) => path !== shims)
    .join(delimiter);
  env.NODE_OPTIONS &&= env.NODE_OPTIONS.replace(
    / --test-reporter="[^"]*node-reporter\.mjs"(?: +--test-reporter\S+)*/,
    "",
  )
    .replace(`--require="${__filename}"`, "")
    .trim();
  if (!env.NODE_OPTIONS) delete env.NODE_OPTIONS;
}

function newReport(): string {
  const path = join(folder, randomUUID());
  writeFileSync(path, process.cwd());
  return path;
}
