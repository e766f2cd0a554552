import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import {
  changedPaths,
  gitVersion,
  isExposedToGit,
  isTracked,
  localRepository,
  readTreeObject,
  repositoryRoot,
  resolveTree,
  workingFiles,
} from "../../src/git/local-repository.ts";
import { gitIn, repositoryWith, shell } from "../support/repositories.ts";
import { scratch, writeFiles } from "../support/scratch.ts";

afterEach(() => void vi.unstubAllEnvs());

test("a checkout says where its root is, and what it tracks and ignores", async () => {
  const root = join(scratch(), "ends in a space ");
  mkdirSync(root);
  repositoryWith({ "src/a": "1", ".gitignore": "*.log" }, { root });
  writeFiles(root, { "src/new": "", "src/é.log": "" });
  const src = join(root, "src");

  expect(await repositoryRoot(src)).toBe(root);
  expect(await workingFiles(src)).toEqual({ root, paths: ["src/new", ".gitignore", "src/a"] });
  expect([await isTracked(src, "a"), await isTracked(src, "new")]).toEqual([true, false]);
  expect([await isExposedToGit(join(src, "new")), await isExposedToGit(join(src, "é.log"))]).toEqual([true, false]);
});

test("outside a checkout, questions have plain answers", async () => {
  for (const directory of [scratch({ a: "1" }), join(scratch(), "missing")]) {
    expect(await repositoryRoot(directory)).toBeNull();
    expect(await isTracked(directory, "a")).toBe(false);
    expect(await isExposedToGit(join(directory, "a"))).toBe(false);
    expect(await resolveTree(directory, "HEAD")).toBeNull();
    await expect(workingFiles(directory)).rejects.toThrow("git init");
  }
});

test("trees are resolved, compared and read", async () => {
  const { root, head, commit } = repositoryWith({ a: "1" });
  const next = commit({ "b/é": "2" });
  const tree = gitIn(root, "rev-parse", `${head}^{tree}`);

  expect(await resolveTree(root, "HEAD~")).toBe(tree);
  expect([await resolveTree(root, "absent"), await resolveTree(root, "--all")]).toEqual([null, null]);
  expect(await changedPaths(root, tree, next)).toEqual(["b/é"]);
  expect(await changedPaths(root, "1".repeat(40), next)).toBeNull();
  expect((await readTreeObject(root, tree)).toString("hex")).toContain(gitIn(root, "rev-parse", "HEAD:a"));
});

test("the user's own variables and settings apply, but no file monitor runs", async () => {
  const { root } = repositoryWith({ a: "1" });
  const marks = scratch();
  shell(root, `git config status.showUntrackedFiles no; git config core.fsmonitor 'touch ${marks}/ran'; touch new`);
  const variables = {
    EDITOR: "vi",
    PAGER: "less",
    GIT_AUTHOR_NAME: "",
    GIT_AUTHOR_EMAIL: "",
    GIT_CONFIG_GLOBAL: join(scratch({ config: "[user]\nname = earlier\nname = maintainer" }), "config"),
    GIT_CONFIG_PARAMETERS: "'user.email=m@example.com'",
    GIT_CONFIG_COUNT: "1",
    GIT_CONFIG_KEY_0: "credential.helper",
    GIT_CONFIG_VALUE_0: "store",
  };
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);

  const author = { name: "maintainer", email: "m@example.com" };
  expect(await localRepository(root)).toMatchObject({ dirty: false, author });
  expect(shell(marks, "ls")).toBe("");
});

test("git's version is given, and a missing git is named", async () => {
  expect(gitIn(scratch(), "version")).toContain(`version ${await gitVersion()}`);
  vi.stubEnv("PATH", scratch());
  await expect(gitVersion()).rejects.toThrow("Git is not on PATH.");
  await expect(localRepository(scratch())).rejects.toThrow("Git is not on PATH.");
});

test("a setting that follows an include overrides it, as in git", async () => {
  const { root } = repositoryWith({ a: "1" });
  const shared = "[user]\nname = Shared\nemail = shared@example.com\n";
  const settings = scratch({ shared, config: "[include]\npath = shared\n[user]\nname = Mine\n" });
  vi.stubEnv("GIT_CONFIG_GLOBAL", join(settings, "config"));
  for (const name of ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL"]) vi.stubEnv(name, undefined);

  expect((await localRepository(root)).author).toEqual({ name: "Mine", email: "shared@example.com" });
});
