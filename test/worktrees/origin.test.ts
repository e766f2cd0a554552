import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { isRefName } from "../../src/git/names.ts";
import { withoutCredentials } from "../../src/git/origin.ts";
import { gitIn, repositoryWith, serveRepositories, shell } from "../support/repositories.ts";
import { scratch } from "../support/scratch.ts";
import { inside, runnerFor } from "./support.ts";

const token = "dummy-token-for-tests";
const tags = "git show-ref --tags --dereference | od -c";
const identify = "git config user.name maintainer; git config user.email maintainer@example.com";

test.each(["a server", "a local repository"])("a checkout has the tags of %s, as each run finds them", async (kind) => {
  const host = await serveRepositories();
  const { root, url, head, commit } = host.add("web.git", { a: "1" });
  shell(
    root,
    String.raw`${identify}; git tag -am first v1; git tag -am nested outer v1; git tag gone; git tag file HEAD:a
     git tag "$(printf 'é/latin\351')"; git tag '$(x)"#;'; git update-ref refs/tags/--all HEAD
     git tag -am elsewhere side $(git commit-tree -m side -p HEAD HEAD^{tree})`,
  );
  const tip = commit({ a: "2" });
  const { open, mirror } = await runnerFor(kind === "a server" ? { url, token } : { url: root }, tip);

  await using first = await open(tip, { run: "1" });
  expect(inside(first, tags)).toBe(shell(root, tags));
  expect(inside(first, "git fsck; git describe --match 'v*'")).toBe(`v1-1-g${tip.slice(0, 7)}`);

  shell(root, "git tag -d gone; git tag -fam moved v1");
  await using again = await open(head, { run: "1", remote: () => expect.unreachable("One look-up serves a run.") });
  expect(inside(again, tags)).toBe(inside(first, tags));
  for (const _ of ["in the next run", "with a new mirror"]) {
    await using next = await open(tip, { run: "2" });
    expect(inside(next, `git fsck --no-dangling; ${tags}`)).toBe(shell(root, tags));
    expect(inside(next, `grep -rl ${token} .git ${mirror.path} || true`)).toBe("");
    rmSync(mirror.path, { recursive: true });
  }
});

test("thousands of tags are downloaded once", async () => {
  const host = await serveRepositories();
  const { root, url, head } = host.add("web.git", { a: "1" });
  const tag = String.raw`tag v&\nfrom ${head}\ntagger m <m> 1 +0000\ndata 0`;
  shell(root, `seq 2000 | sed 's/.*/${tag}/' | git fast-import --quiet; git pack-refs --all`);
  const { open } = await runnerFor({ url }, head);
  await using _first = await open(head, { run: "1" });

  const before = host.requests.length;
  await using second = await open(head, { run: "2" });
  expect(host.requests.length - before).toBe(2);
  expect(inside(second, "git tag --points-at HEAD | wc -l").trim()).toBe("2000");
});

test("`origin` names the base whatever its branch or a tag is called, and takes no push", async () => {
  const { root, head, commit } = repositoryWith({ a: "1" }, { root: join(scratch(), 'a "b\\ #c') });
  const tip = commit({ a: "2" });
  shell(root, `git tag origin/main; git tag origin/HEAD; echo ${"1".repeat(40)} >.git/refs/tags/broken`);
  const refsBefore = shell(root, "find .git/refs -type f");
  const { open } = await runnerFor({ url: root }, tip);

  for (const branch of ["main", "work", "fix/#1-$(é)", "HEAD", null]) {
    await using worktree = await open(tip, { run: "1", base: { commit: head, branch } });
    const names = ["origin", "origin/HEAD", `origin/${branch ?? "HEAD"}`, "HEAD"];
    expect(gitIn(worktree.dirs.worktree, "rev-parse", ...names).split("\n")).toEqual([head, head, head, tip]);
    if (branch !== "main") continue;
    expect(inside(worktree, "git remote get-url origin; git rev-parse main")).toBe(`${root}\n${head}`);
    for (const target of ["origin", root]) {
      expect(() => gitIn(worktree.dirs.worktree, "push", target, "HEAD:refs/heads/new")).toThrow("not allowed");
    }
  }
  expect(shell(root, "find .git/refs -type f")).toBe(refsBefore);
});

test("a shallow or partial clone gives the tags that it can, and history once it has been deepened", async () => {
  const source = repositoryWith({ a: "1" });
  gitIn(source.root, "tag", "-am", "First", "v1");
  const head = source.commit({ a: "2" });
  shell(source.root, "git tag tip; git config uploadpack.allowFilter true");
  const clones = scratch();
  const clone = `git clone -q file://${source.root}`;
  shell(clones, `${clone} --depth 1 shallow; ${clone} --filter=blob:none partial`);
  const seen = "git fsck; echo $(git tag) $(git rev-list --count HEAD)";

  await using partial = await (await runnerFor({ url: join(clones, "partial") }, head)).open(head, { run: "1" });
  expect(inside(partial, seen)).toBe("tip 1");
  shell(clones, "git -C partial show v1:a");
  await using filled = await (await runnerFor({ url: join(clones, "partial") }, head)).open(head, { run: "1" });
  expect(inside(filled, seen)).toBe("tip v1 2");
  const { open } = await runnerFor({ url: join(clones, "shallow") }, head);
  await using shallow = await open(head, { run: "1" });
  expect(inside(shallow, seen)).toBe("tip 1");
  shell(clones, "git -C shallow fetch -q --unshallow --tags");
  await using deepened = await open(head, { run: "2" });
  expect(inside(deepened, seen)).toBe("tip v1 2");
});

test.each([
  ["https://user:secret@example.test/a.git?token=secret#secret", "https://example.test/a.git"],
  ["https://secret@example.test:8443/a", "https://example.test:8443/a"],
  ["ssh://git:secret@example.test/a.git", "ssh://git@example.test/a.git"],
  ["git@example.test:acme/a.git", "git@example.test:acme/a.git"],
  ["/srv/a@b.git", "/srv/a@b.git"],
  ["https://se/cret@example.test/a", null],
  ["https://user:se/cret@example.test/a", null],
  ["user:secret@example.test:a", null],
  ["hg::https://secret@example.test/a", null],
  ["../a", null],
])("the address %s is shown as %s", (address, shown) => {
  expect(withoutCredentials(address)).toBe(shown);
});

test("a name that would break the file of refs is no ref", () => {
  const bad = ["", "../x", "a//b", "a/", ".a", "a.", "a.lock/b", "a b", "a\nb", "a^{}", "a@{1}", "a\\b", "a\x7f"];
  expect([...bad, "v1.0+é/😀", "-x"].filter(isRefName)).toEqual(["v1.0+é/😀", "-x"]);
});
