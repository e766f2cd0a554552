import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { decodeName, encodeName } from "../../src/git/names.ts";
import { gitIn, shell } from "../support/repositories.ts";
import { scratch } from "../support/scratch.ts";
import { at, author, commitOn, emptyMirror, filesOf, mirrorOf } from "./support.ts";

test("any file name becomes well-formed text and comes back exactly", () => {
  const parts = fc.oneof(
    fc.uint8Array({ maxLength: 3 }),
    fc.constantFrom("é", "😀", "\ufffd", "\uf7e9", "\ufeff").map((text) => Buffer.from(text)),
  );
  const roundTrip = fc.property(fc.array(parts), (list) => {
    const name = decodeName(Buffer.concat(list));
    expect(encodeName(Buffer.from(name).toString())).toEqual(Buffer.concat(list));
  });
  fc.assert(roundTrip, { seed: 1, numRuns: 500 });
  expect(decodeName(Buffer.from("naïve 😀"))).toBe("naïve 😀");
});

describe.each(["sha1", "sha256"])("with %s", (format) => {
  test("edits and commits give the same objects that git gives", async () => {
    const { mirror, head, root } = await mirrorOf({ "a/b": "1", "a.b": "2", "swap/x": "3", gone: "4" }, format);
    const commit = await commitOn(mirror, head, { "a-": "5", "a0/é": "6", "swap/x": null, swap: "7", "gone/y": "8" });

    const expected = shell(
      root,
      `rm -r swap gone; mkdir a0 gone; printf 5 >a-; printf 6 >a0/é; printf 7 >swap; printf 8 >gone/y; git add -A
       GIT_AUTHOR_DATE=${at} GIT_COMMITTER_DATE=${at} git -c user.name=Divisi -c user.email=${author.email} \
         commit-tree -p HEAD -m change $(git write-tree)`,
    );
    expect(commit).toBe(expected);
    expect((await mirror.changes(head, commit)).map(({ status, path }) => `${status} ${path}`)).toEqual([
      "added a-",
      "added a0/é",
      "deleted gone",
      "added gone/y",
      "added swap",
      "deleted swap/x",
    ]);
    expect(await mirror.isAncestor(head, commit)).toBe(true);
    expect(await mirror.isAncestor(commit, head)).toBe(false);
  });

  test("a bundle carries a commit to another runner, and git can read it", async () => {
    const { mirror, head, root, remote } = await mirrorOf({ a: "1" }, format);
    const commit = await commitOn(mirror, head, { b: "2" });
    const bundle = await mirror.bundle(commit, [head]);
    const other = (await emptyMirror()).mirror;

    await expect(other.unbundle(bundle)).rejects.toThrow(`needs the commit ${head}`);
    await other.fetch(remote, [head]);
    await expect(other.unbundle(bundle.subarray(0, -30))).rejects.toThrow();
    expect(await other.has(commit)).toBe(false);
    await other.unbundle(bundle);
    expect(await filesOf(other, commit)).toEqual({ a: "1", b: "2" });
    expect(gitIn(root, "bundle", "unbundle", join(scratch({ bundle }), "bundle"))).toContain(commit);
  });

  test.each([
    ["small", { "a/b/c": "changed", "a/b/same": "1", "new/deep/file": "x".repeat(70_000), empty: "", gone: null }],
    ["large", { big: Buffer.alloc(300_000, 1) }],
    ["wide", Object.fromEntries(Array.from({ length: 120 }, (_, n) => [`many/${n}`, `${n}`]))],
  ])("the bundles of a %s change, and of two commits, are complete", async (_, files) => {
    const { mirror, head, remote } = await mirrorOf({ "a/b/c": "1", "a/kept": "2", gone: "3" }, format);
    const first = await commitOn(mirror, head, files);
    for (const commit of [first, await commitOn(mirror, first, { later: "4" })]) {
      const other = (await emptyMirror()).mirror;
      await other.fetch(remote, [head]);
      await other.unbundle(await mirror.bundle(commit, [head]));
      gitIn(other.path, "fsck", "--strict");
      expect(await filesOf(other, commit)).toEqual(await filesOf(mirror, commit));
    }
  });

  test("git verifies a signed commit", async () => {
    const { mirror, head } = await mirrorOf({ a: "1" }, format);
    const keys = scratch();
    shell(keys, `ssh-keygen -q -t ed25519 -N '' -f key; echo "${author.email} $(cat key.pub)" >signers`);
    const details = { tree: head, parents: [head], message: "signed\n\nbody", at };
    const commit = await mirror.commit({ ...details, author: { ...author, sshKey: join(keys, "key") } });

    const signers = `gpg.ssh.allowedSignersFile=${keys}/signers`;
    expect(gitIn(mirror.path, "-c", signers, "log", "-1", "--format=%G? %s", commit)).toBe("G signed");
    const byGit = shell(
      mirror.path,
      `GIT_AUTHOR_DATE=${at} GIT_COMMITTER_DATE=${at} git -c user.name=Divisi -c user.email=${author.email} \
         -c gpg.format=ssh commit-tree -S${keys}/key -p ${head} -m signed -m body ${head}^{tree}`,
    );
    expect(commit).toBe(byGit);
    await expect(mirror.commit({ ...details, author: { ...author, sshKey: join(keys, "no") } })).rejects.toThrow(
      "signing.sshKey",
    );
  });
});

test("a tree reads files and links, and nothing outside itself", async () => {
  const { mirror, root, commit, remote } = await mirrorOf({ "docs/*": "star", big: Buffer.alloc(3e6, 1) });
  shell(root, "ln -s docs link; printf x >run; chmod +x run");
  const head = commit();
  await mirror.fetch(remote, [head]);
  const tree = mirror.tree(head);

  const paths = ["docs/*", "link", "link/*", "docs", "../big", "missing"];
  expect(await Promise.all(paths.map(async (path) => (await tree.read(path))?.toString()))).toEqual([
    "star",
    "docs",
    ...Array(4).fill(undefined),
  ]);
  expect((await tree.read("big"))?.equals(Buffer.alloc(3e6, 1))).toBe(true);
  expect([await tree.has("docs"), await tree.has("docs/"), await tree.has("doc")]).toEqual([true, true, false]);
  expect(await mirror.tree(await mirror.edit(head, [{ path: "run", content: "y" }])).entry("run")).toMatchObject({
    mode: "100755",
  });
  await expect(mirror.edit(head, [{ path: ".git/config", content: "" }])).rejects.toThrow("cannot store");
  await expect(mirror.revision("--all")).rejects.toThrow("not the id");
});

test("an author's name cannot add a header to a commit", async () => {
  const { mirror, head } = await mirrorOf({ a: "1" });
  const odd = { name: "a <b>\nparent c", email: "<d>" };
  const commit = await mirror.commit({ tree: head, parents: [], message: "m\0", at, author: odd });
  expect(gitIn(mirror.path, "log", "--format=%an|%ae|%P|%s", commit)).toBe("a bparent c|d||m");
  gitIn(mirror.path, "fsck", "--strict");
});

test("a merge goes by the start that it is given, so dropping a task keeps later work", async () => {
  const { mirror, head } = await mirrorOf({ list: "1\n2\n3\n4\n5\n", old: "old" });
  const first = await commitOn(mirror, head, { list: "one\n2\n3\n4\n5\n", added: "new" });
  const second = await commitOn(mirror, first, { list: "one\n2\n3\n4\nfive\n", old: null });

  const { tree, conflicts } = await mirror.merge({ start: first, tip: second, result: head });
  expect(conflicts).toEqual([]);
  expect(await filesOf(mirror, tree)).toEqual({ list: "1\n2\n3\n4\nfive\n" });
});

test("a merge from a given start gives what a merge by history gives", async () => {
  const { mirror, head } = await mirrorOf({ "a/x": "moved\n", "a/y/z": "2\n", b: "3\n" });
  const paths = fc.constantFrom("a", "a/x", "a/y", "a/y/z", "a/n", "b", "b/n", "c", "c/n");
  const edits = fc.dictionary(paths, fc.constantFrom("moved\n", "other\n", null), { minKeys: 1, maxKeys: 3 });
  const agrees = fc.asyncProperty(edits, edits, async (ours, theirs) => {
    const [tip, result] = [await commitOn(mirror, head, ours), await commitOn(mirror, head, theirs)];
    const [fromStart, byHistory] = [
      await mirror.merge({ start: head, tip, result }),
      await mirror.merge({ tip, result }),
    ];
    expect(fromStart.conflicts.length).toBe(byHistory.conflicts.length);
    if (byHistory.conflicts.length === 0) expect(fromStart.tree).toBe(byHistory.tree);
  });
  await fc.assert(agrees, { seed: 1, numRuns: 60 });
});

test("a conflict names its files and leaves markers", async () => {
  const { mirror, head } = await mirrorOf({ "a\nb": "1\n", edited: "1\n" });
  const tip = await commitOn(mirror, head, { "a\nb": "2\n", edited: null });
  const result = await commitOn(mirror, head, { "a\nb": "3\n", edited: "2\n" });

  for (const merge of [await mirror.merge({ start: head, tip, result }), await mirror.merge({ tip, result })]) {
    expect(merge.conflicts).toEqual(["a\nb", "edited"]);
    expect(merge.messages).toMatch(/^CONFLICT \(content\).*CONFLICT \(modify\/delete\)/s);
    expect((await filesOf(mirror, merge.tree))["a\nb"]).toMatch(/^<{7} .*\n2\n={7}\n3\n>{7} /);
  }
});

test("a new file stays where it was put when the other side moved its folder", async () => {
  const { mirror, head } = await mirrorOf({ "old/a": "some content\n" });
  const tip = await commitOn(mirror, head, { "old/a": null, "new/a": "some content\n" });
  const { tree } = await mirror.merge({ start: head, tip, result: await commitOn(mirror, head, { "old/b": "b" }) });
  expect(await mirror.tree(tree).paths()).toEqual(["new/a", "old/b"]);
});

test("a patch applies exactly, whatever the encoding, and can be narrowed and cut", async () => {
  const { mirror, head, root } = await mirrorOf({ latin: Buffer.from("caf\xe9\n", "latin1"), "a*": "1\r\n", ab: "1" });
  const latin = Buffer.from("th\xe9\n", "latin1");
  const commit = await commitOn(mirror, head, { latin, "a*": "2\r\n", ab: null, image: Buffer.of(0, 255) });

  const file = join(scratch(), "patch");
  writeFileSync(file, await mirror.patch(head, commit));
  gitIn(root, "apply", "--index", file);
  expect(gitIn(root, "write-tree")).toBe((await mirror.revision(commit)).tree);
  expect(readFileSync(file, "utf8")).toContain("+2\r\n");
  expect((await mirror.patch(head, commit, { paths: ["a*"] })).match(/^diff .*/gm)).toEqual(["diff --git a/a* b/a*"]);
  expect(await mirror.patch(head, commit, { paths: [] })).toBe("");
  expect(await mirror.patch(head, commit, { maxBytes: 60 })).toMatch(/^diff --git .{30,45}\[cut\]\n$/s);
});

// Runs in flight repeat their commits and merges after an upgrade, and must get the same ids.
test("commits and conflicted merges have the ids that the first release gave", async () => {
  const { mirror } = await emptyMirror();
  const tree = await mirror.edit("4b825dc642cb6eb9a060e54bf8d69288fbee4904", [{ path: "a", content: "1\n" }]);
  // `git commit-tree` would change both this name and this message.
  const details = { message: "Start \uffff\n\n", at, author: { name: "Sam Jr.", email: "" } };
  const start = await mirror.commit({ tree, parents: [], ...details });
  const [tip, result] = [await commitOn(mirror, start, { a: "2\n" }), await commitOn(mirror, start, { a: "3\n" })];
  const merge = await mirror.merge({ start, tip, result });
  const merged = await mirror.commit({ tree: merge.tree, parents: [tip, result, tip], ...details });
  expect([start, merge.tree, merged]).toMatchInlineSnapshot(`
    [
      "052715d009cea59ab0ff6a49875219c04ee19731",
      "f985bd3b9ed898ce08817f79b2605ccc16975aed",
      "496a9027fe629cebd3004ec7f7ab5e174823f645",
    ]
  `);
});

test("the number of git processes does not grow with the number of files", async () => {
  const { mirror, head } = await mirrorOf({ a: "1" });
  const bin = scratch();
  const realGit = shell(bin, "command -v git");
  writeFileSync(join(bin, "git"), `#!/bin/sh\necho >>${bin}/calls\nexec ${realGit} "$@"`, { mode: 0o755 });
  vi.stubEnv("PATH", `${bin}:${process.env.PATH}`);
  onTestFinished(() => void vi.unstubAllEnvs());

  const files = Object.fromEntries(Array.from({ length: 300 }, (_, n) => [`${n % 30}/${n}`, `${n}`]));
  const commit = await commitOn(mirror, head, files);
  const tree = mirror.tree(commit);
  for (const { path } of await mirror.changes(head, commit)) expect(String(await tree.read(path))).toBe(files[path]);
  expect(readFileSync(join(bin, "calls")).length).toBeLessThan(10);
});

test("removing a path that cannot exist changes nothing", async () => {
  const { mirror, head } = await mirrorOf({ a: "1" });
  const edits = ["", "/", "../a", "a/b", "absent"].map((path) => ({ path, entry: null }));
  expect(await mirror.edit(head, edits)).toBe((await mirror.revision(head)).tree);
});
