import { cpSync, readdirSync, readFileSync, renameSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { packageRoot } from "../../src/util/package.ts";
import { execute, startProgram } from "../support/command.ts";
import { localProject } from "../support/local.ts";
import { gitIn, repositoryWith } from "../support/repositories.ts";
import { scratch } from "../support/scratch.ts";

/** A copy of the working tree as a repository of its own, so that nothing here touches the checkout's dist. */
function cleanSource() {
  const root = scratch();
  const paths = gitIn(packageRoot, "ls-files", "-z", "--cached", "--others", "--exclude-standard");
  for (const path of paths.split("\0").filter(Boolean)) cpSync(join(packageRoot, path), join(root, path));
  return repositoryWith({}, { root }).root;
}

const npm = (cwd: string, ...args: string[]) => execute("npm", ["--prefer-offline", "--no-audit", ...args], { cwd });

async function expectToWork(divisi: string) {
  const project = localProject({ settings: { agent: "mock", gates: { test: "true" } } });
  const printed = async (...args: string[]) =>
    (await execute(divisi, args, { cwd: project.root, env: project.env })).stdout;
  expect(await printed("demo")).toContain("verified");
  expect(JSON.parse(await printed("run", "--json", "Say hello")).status).toBe("succeeded");
}

test("the package works when installed from a git URL, and from `npm pack`, and holds only what runs", async () => {
  const source = cleanSource();
  const [fromGit, fromTarball] = [scratch({ "package.json": "{}" }), scratch()];
  await npm(fromGit, "install", `git+file://${source}`);
  await expectToWork(join(fromGit, "node_modules/.bin/divisi"));

  symlinkSync(join(packageRoot, "node_modules"), join(source, "node_modules"));
  await npm(source, "pack");
  const tarball = readdirSync(source).find((name) => name.endsWith(".tgz")) ?? "";
  await npm(packageRoot, "install", "--global", "--prefix", fromTarball, join(source, tarball));
  await expectToWork(join(fromTarball, "bin/divisi"));
  const shipped = readdirSync(join(fromTarball, "lib/node_modules/divisi")).sort();
  expect(shipped).toEqual(["README.md", "app.yml", "dist", "node_modules", "package.json", "schemas"]);

  writeFileSync(join(fromGit, "plugin.mts"), 'import { defineAdapter } from "divisi";\ndefineAdapter({ name: 1 });\n');
  const options = ["--noEmit", "--skipLibCheck", "--module", "nodenext", "plugin.mts"];
  const checked = await startProgram(join(packageRoot, "node_modules/.bin/tsc"), options, { cwd: fromGit }).ended;
  expect(checked.stdout).toContain("Type 'number' is not assignable to type 'string'");
});

test("the Dockerfile's build steps, run without Docker, make a working command from what its last stage copies", async () => {
  const stages = readFileSync(join(packageRoot, "Dockerfile"), "utf8").split(/\nFROM /);
  const buildStage = stages.find((stage) => stage.includes(" AS build\n")) ?? "";
  const [source, image] = [cleanSource(), join(scratch(), "divisi")];
  for (const [, step] of buildStage.matchAll(/^RUN (.*)$/gm)) await execute("sh", ["-c", step], { cwd: source });

  const [, copied] = /^COPY --from=build \/source\/(\S+)/m.exec(stages.at(-1) ?? "") ?? expect.unreachable();
  renameSync(join(source, copied), image);
  await expectToWork(join(image, "dist/divisi.js"));
});
