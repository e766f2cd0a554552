import { cpSync, symlinkSync } from "node:fs";
import { join, relative } from "node:path";
import { expect, test } from "vitest";
import { fixtureText, releases, root } from "../release/releases.ts";
import { execute, startProgram } from "../support/command.ts";
import { scratch } from "../support/scratch.ts";

test("a plugin that uses every type of a release still compiles", async () => {
  const plugins = Object.fromEntries(releases.map((release) => [`${release}.mts`, fixtureText(release, "plugin.mts")]));
  // Built in a copy, since other tests are using the checkout's dist. A package may import itself by name.
  const cwd = scratch(plugins);
  const isSource = (path: string) => !["node_modules", "dist", ".git", "test"].includes(relative(root, path));
  cpSync(root, cwd, { recursive: true, filter: isSource });
  symlinkSync(join(root, "node_modules"), join(cwd, "node_modules"));
  await execute("npm", ["run", "prepare"], { cwd });

  const options = [
    "--ignoreConfig",
    "--noEmit",
    "--strict",
    "--skipLibCheck",
    "--module",
    "nodenext",
    "--types",
    "node",
  ];
  const tsc = startProgram(join(root, "node_modules/.bin/tsc"), [...options, ...Object.keys(plugins)], { cwd });
  expect(await tsc.ended).toMatchObject({ stdout: "", status: 0 });
});
