import { cpSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { packageRoot } from "../../src/package.ts";
import { localProject } from "../support/local.ts";
import { scratch } from "../support/scratch.ts";

/** A copy of the working tree as a repository of its own, so that nothing here touches the checkout's dist. */
async function cleanSource() {
  const source = scratch();
  const { stdout } = await execa({ cwd: packageRoot })`git ls-files -z --cached --others --exclude-standard`;
  for (const path of stdout.split("\0").filter(Boolean)) cpSync(join(packageRoot, path), join(source, path));
  const git = execa({ cwd: source });
  await git`git init -q`;
  await git`git add -A`;
  await git`git -c user.name=Maintainer -c user.email=maintainer@example.com commit -qm Source`;
  return source;
}

async function expectToWork(divisi: string) {
  const project = localProject({ settings: { agent: "mock", gates: { test: "true" } } });
  const run = execa({ cwd: project.root, env: project.env, extendEnv: false });
  expect((await run`${divisi} demo`).stdout).toContain("verified");
  expect(JSON.parse((await run`${divisi} run --json ${"Say hello"}`).stdout).status).toBe("succeeded");
}

test("the package works when installed from a git URL, and from `npm pack`, and holds only what runs", async () => {
  const source = await cleanSource();
  const [fromGit, fromTarball] = [scratch({ "package.json": "{}" }), scratch()];
  await execa({ cwd: fromGit })`npm install git+file://${source}`;
  await expectToWork(join(fromGit, "node_modules/.bin/divisi"));

  await execa({ cwd: source })`npm ci --ignore-scripts`;
  await execa({ cwd: source })`npm pack`;
  const tarball = readdirSync(source).find((name) => name.endsWith(".tgz")) ?? "";
  await execa`npm install --global --prefix ${fromTarball} ${join(source, tarball)}`;
  await expectToWork(join(fromTarball, "bin/divisi"));
  const shipped = readdirSync(join(fromTarball, "lib/node_modules/divisi")).sort();
  expect(shipped).toEqual(["README.md", "app.yml", "dist", "node_modules", "package.json", "schemas"]);

  writeFileSync(join(fromGit, "plugin.mts"), 'import { defineAdapter } from "divisi";\ndefineAdapter({ name: 1 });\n');
  const checked = await execa({
    cwd: fromGit,
    reject: false,
  })`${packageRoot}/node_modules/.bin/tsc --noEmit --skipLibCheck --module nodenext plugin.mts`;
  expect(checked.stdout).toContain("Type 'number' is not assignable to type 'string'");
});

test("the Dockerfile's build steps, run without Docker, make a working command from what its last stage copies", async () => {
  const [buildStage = "", lastStage = ""] = readFileSync(join(packageRoot, "Dockerfile"), "utf8").split(/\nFROM /);
  const [source, image] = [await cleanSource(), scratch()];
  for (const [, step] of buildStage.matchAll(/^RUN (.*)$/gm)) await execa("sh", ["-c", step], { cwd: source });

  for (const [, paths] of lastStage.matchAll(/^COPY --from=build (.*)$/gm)) {
    const from = paths.split(" ").map((path) => path.replace("/source", source));
    const to = join(image, from.pop() ?? "");
    mkdirSync(join(image, "opt/divisi"), { recursive: true });
    await execa`cp -a ${from} ${to}`;
  }
  await expectToWork(join(image, "opt/divisi/dist/divisi.js"));
});
