import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { UnstorableChange } from "../../src/worktrees/worktree.ts";
import { commitOn, filesOf } from "../git/support.ts";
import { gitIn, shell } from "../support/repositories.ts";
import { scratch } from "../support/scratch.ts";
import { inside, runnerFor, runnerWith, setUp } from "./support.ts";

const everyKindOfChange = String.raw`
  for name in 'a b' '-rf' ':(top)x' '*' 'q"\' 'é' "$(printf 'new\nline')" "$(printf 'latin\351')"; do echo 1 >"./$name"; done
  mkdir -p "$(printf 'd\377')/deep/er" empty; echo 2 >"$(printf 'd\377')/deep/er/file"
  printf '\000\377\r\n' >binary; head -c 1500000 /dev/zero >large; : >nothing
  chmod +x plain; chmod -x script; ln -s "$(printf '../out\351')" outward
  rm gone file link; mkdir file; echo 3 >file/inner; echo 4 >link
  rm -r folder linked; echo 5 >folder; ln -s file linked
  echo 6 >>kept.log; echo 7 >new.log; mkdir build; echo 8 >build/out; printf 'a\r\nb\r\n' >crlf.txt`;

describe.each([
  ["sha1", ""],
  ["sha256", ""],
  ["sha1", "* text=auto"],
])("with %s and the attributes '%s'", (format, attributes) => {
  test("a snapshot is the tree that git would commit, and restoring it gives those files", async () => {
    const files = {
      plain: "p",
      script: "s",
      gone: "g",
      file: "f",
      "folder/a": "a",
      "linked/inner": "i",
      "kept.log": "k",
    };
    const { open, root, head, mirror } = await runnerWith(
      { ...files, ".gitignore": "*.log\nbuild/\n", ...(attributes && { ".gitattributes": attributes }) },
      { prepare: "chmod +x script; ln -s plain link", format },
    );
    const expected = shell(root, `${everyKindOfChange}; git add -A; git write-tree`);
    await using worktree = await open();
    const original = (await mirror.revision(head)).tree;
    expect(await worktree.snapshot()).toBe(original);
    inside(worktree, everyKindOfChange);
    expect(await worktree.snapshot()).toBe(expected);

    await using other = await open();
    await other.restore(expected);
    expect(await other.snapshot()).toBe(expected);
    expect(inside(other, "git add -A; git write-tree")).toBe(expected);

    inside(worktree, "echo late >late; echo late >>plain");
    await worktree.restore(original);
    expect(await worktree.snapshot()).toBe(original);
    expect(inside(worktree, "git status --porcelain --ignored")).toBe("!! build/\n!! new.log");
  });
});

describe("attributes", () => {
  const committedRaw = {
    "auto.md": "a\r\nb\r\n",
    "forced.txt": "a\r\nb\r\n",
    "mixed.bat": "a\r\nb\n",
    "id.c": "$Id: stale $\n",
    "raw.ps1": Buffer.from("\ufeffhi\n", "utf16le"),
    "good.ps1": "hi\n",
  };
  const attributes =
    "* text=auto\n*.txt text\n*.bat text eol=crlf\n*.c ident\n*.ps1 working-tree-encoding=UTF-16LE-BOM";

  async function converted() {
    const { root } = await runnerWith(committedRaw);
    shell(root, `echo '${attributes}' >.gitattributes; git add .gitattributes`);
    const head = gitIn(root, "commit-tree", "-m", "attributes", gitIn(root, "write-tree"));
    return runnerFor({ url: root }, head);
  }

  test("never make an untouched or rewritten file show as changed", async () => {
    const { open, changed } = await converted();
    await using worktree = await open();
    expect(await changed(worktree)).toEqual([]);
    inside(worktree, "for name in *; do cp $name copy; mv copy $name; done; echo '* text eol=crlf' >.gitattributes");
    expect(await changed(worktree)).toEqual(["M .gitattributes"]);
  });

  test("convert an edited file as git does", async () => {
    const { open, mirror } = await converted();
    await using worktree = await open();
    inside(worktree, String.raw`printf 'c\r\n' | tee -a auto.md mixed.bat new.md; printf 'x\0\n\0' >>good.ps1`);
    expect(await filesOf(mirror, await worktree.snapshot())).toMatchObject({
      "auto.md": "a\r\nb\r\nc\r\n",
      "mixed.bat": "a\nb\nc\n",
      "new.md": "c\n",
      "good.ps1": "hi\nx\n",
    });
    inside(worktree, "printf odd >new.ps1");
    await expect(worktree.snapshot()).rejects.toThrow(UnstorableChange);
  });
});

test("an edit of the same size, with its time put back, is seen each time", async () => {
  const { open, mirror } = await runnerWith({ a: "0", ".gitattributes": "* text=auto" });
  await using worktree = await open();
  for (const digit of ["1", "2", "3"]) {
    inside(worktree, `printf ${digit} >a; touch -t 200101010000 a`);
    expect((await filesOf(mirror, await worktree.snapshot())).a).toBe(digit);
  }
});

test("the agent has a git of its own, and nothing that it does there counts or runs", async () => {
  const { open, changed, mirror } = await runnerWith({ a: "1\n" }, { prepare: "echo 2 >b" });
  await using worktree = await open();
  const marks = scratch();
  expect(inside(worktree, "git status --porcelain; git log --oneline | wc -l").trim()).toBe("2");
  inside(
    worktree,
    `echo 3 >a; git stash -q; git stash pop -q; git commit -qam mine; git reset -q --soft HEAD~; git rm -q --cached b
     mkdir .git/hooks .git/info; echo c >.git/info/exclude; echo 4 >c; echo '* filter=x' >.gitattributes
     printf '#!/bin/sh\\ntouch ${marks}/ran' >.git/hooks/post-index-change; chmod +x .git/hooks/*
     git config filter.x.clean 'touch ${marks}/ran'; git config core.fsmonitor 'touch ${marks}/ran'`,
  );
  expect(await changed(worktree)).toEqual(["A .gitattributes", "M a", "A c"]);
  inside(worktree, `mv .git ${marks}/git; echo 'gitdir: ${marks}/git' >.git; echo 5 >>b`);
  expect(await changed(worktree)).toEqual(["A .gitattributes", "M a", "M b", "A c"]);
  expect(readdirSync(marks)).toEqual(["git"]);
  expect(gitIn(mirror.path, "config", "--list", "--local")).not.toContain("filter");
});

test("nested repositories, FIFOs and names that git refuses neither land nor hang it", async () => {
  const { open, changed } = await runnerWith({
    "sub/a": "1",
    pipe: "1",
    ".gitignore": "*.log",
    ".gitattributes": "* text",
  });
  await using worktree = await open();
  inside(
    worktree,
    `git init -q nested; echo 1 >nested/file; git init -q sub; mkdir .GIT git~1; touch .GIT/x git~1/x; ln -s x .gitmodules
     rm pipe; mkfifo pipe fifo sub/.gitignore sub/.gitattributes; echo 2 >sub/b; mkdir shut; echo 3 >shut/c; chmod 0 shut/c shut`,
  );
  expect(await changed(worktree)).toEqual(["A nested/file", "D pipe", "A shut/c", "A sub/b"]);
});

test.each([
  ["is ignored", { ".gitignore": "node_modules\n.env\n" }, ["D .gitignore"]],
  ["is not ignored", { a: "1" }, []],
])("set-up's output that %s never lands, while the task's own files beside it do", async (_, files, more) => {
  const { open, changed } = await runnerWith(files);
  await using worktree = await open();
  await setUp(worktree, "mkdir -p node_modules/x docs; echo 1 | tee node_modules/x/index.js .env docs/generated");
  expect(await changed(worktree)).toEqual([]);
  inside(worktree, "rm -f .gitignore; echo 2 | tee node_modules/x/index.js node_modules/cache .env docs/mine");
  expect(await changed(worktree)).toEqual([...more, "A docs/mine"]);
});

test("what an agent's tools make for themselves never lands, though nothing ignores it", async () => {
  const { open, changed } = await runnerWith({ "src/a.py": "1" });
  await using worktree = await open();
  const made = "node_modules/.package-lock.json src/__pycache__/a.pyc env/pyvenv.cfg target/CACHEDIR.TAG";
  inside(worktree, `for f in ${made} fixture/node_modules/x.js; do mkdir -p $(dirname $f); touch $f; done`);
  expect(await changed(worktree)).toEqual(["A fixture/node_modules/x.js"]);
});

test("a task may stop ignoring a file and add it", async () => {
  const { open, changed } = await runnerWith({ ".gitignore": "*.env\n" });
  await using worktree = await open();
  inside(worktree, "echo '!example.env' >>.gitignore; touch example.env real.env");
  expect(await changed(worktree)).toEqual(["M .gitignore", "A example.env"]);
});

test("an agent's stray files stay as they were", async () => {
  const { open, changed } = await runnerWith({ ".tool/settings": "1", ".tool.yml": "1", a: "1" });
  await using worktree = await open();
  inside(worktree, "echo 2 | tee .tool/settings .tool/history .tool.log a; rm .tool.yml");
  expect(await changed(worktree, [".tool", ".tool.*"])).toEqual(["M a"]);
});

test("the work survives the loss of the mirror", async () => {
  const { open, changed, mirror, remote, head } = await runnerWith({ a: "1" });
  await using worktree = await open();
  await worktree.restore(await commitOn(mirror, head, { b: "2" }));
  inside(worktree, "echo 3 >c");
  rmSync(mirror.path, { recursive: true });
  await expect(worktree.snapshot()).rejects.toThrow();
  await mirror.fetch(remote, [head]);
  expect(await changed(worktree)).toEqual(["A b", "A c"]);
});

test("no planted link is followed to find, read, write or restore a file", async () => {
  const { open, mirror, head } = await runnerWith({ "dir/a": "1" });
  await using worktree = await open();
  const outside = scratch({ "junit.xml": "outside", a: "outside" });
  inside(
    worktree,
    `mkdir -p out/deep node_modules; echo 12345 | tee out/junit.xml out/deep/junit.xml node_modules/junit.xml
     rm -r dir; ln -s ${outside} dir; ln -s ${outside}/junit.xml junit.xml; mkfifo pipe
     ln -s ${outside} ../home/.config; ln -s ${outside}/a ../tmp/prompt`,
  );

  expect(await worktree.find("worktree", "**/junit.xml")).toEqual(["out/deep/junit.xml", "out/junit.xml"]);
  expect(await worktree.find("worktree", "./out/*.xml")).toEqual(["out/junit.xml"]);
  for (const glob of ["dir/*", "../*", `${outside}/*`]) expect(await worktree.find("worktree", glob)).toEqual([]);
  expect(String(await worktree.read("worktree", "out/junit.xml", 6))).toBe("12345\n");
  for (const path of ["out/junit.xml", "junit.xml", "dir/a", "pipe", "out", "../checkout-index", "none/x"]) {
    expect(await worktree.read("worktree", path, path === "out/junit.xml" ? 5 : 1e6)).toBeNull();
  }
  await worktree.write("home", ".config/tool/settings", "mine");
  await worktree.write("tmp", "prompt", "mine");
  await expect(worktree.write("tmp", "../x", "")).rejects.toThrow("not a path within");
  await worktree.restore(await commitOn(mirror, head, { "dir/a": "2" }));

  expect(inside(worktree, "cat ../home/.config/tool/settings ../tmp/prompt dir/a")).toBe("minemine2");
  expect(shell(outside, "cat *")).toBe("outsideoutside");
  expect(existsSync(join(outside, "tool"))).toBe(false);
});
