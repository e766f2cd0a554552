#!/usr/bin/env node
// Nothing is imported before this check, so that an old Node gets a message and not a syntax error.
export {};

const [major = 0, minor = 0] = process.versions.node.split(".").map(Number);

if ((major === 20 && minor >= 19) || (major === 22 && minor >= 12) || major > 22) {
  const { main } = await import("./main.ts");
  process.exitCode = await main(process.argv.slice(2));
} else {
  console.error(`Divisi cannot run on Node ${process.versions.node}. Install Node 20.19, 22.12 or later.`);
  process.exitCode = 2;
}
