import { expect, test } from "vitest";
import { leftOutNotices } from "../../src/runner/jobs/left-out.ts";
import { waitForClockTick } from "../../src/worktrees/file-states.ts";
import { inside, runnerWith, setUp } from "./support.ts";

const make = (paths: string) => `for f in ${paths}; do mkdir -p $(dirname $f); echo 1 >>$f; done`;

test.each(["new", "reused"])("every kind of file that is left out is found, beside a %s install", async (install) => {
  const { open } = await runnerWith({ ".gitignore": "build/\n*.log\n", "docs/old/a.md": "1", ".tool/settings": "1" });
  const reuse = { keyFiles: [], folders: ["node_modules"] };
  if (install === "reused") {
    await using first = await open();
    await setUp(first, make("node_modules/a.js node_modules/b.js"), reuse);
  }
  await using worktree = await open();
  const { reused } = await setUp(worktree, make("node_modules/a.js node_modules/b.js"), reuse);
  await setUp(worktree, `${make("table.js kept.js build/kept.o")}; mkdir logs`);
  const sinceMs = Date.now();
  await waitForClockTick();
  await worktree.snapshot();
  expect([reused, await worktree.leftOut(sinceMs)]).toEqual([install === "reused", []]);

  inside(
    worktree,
    `${make("x.log build/new.o table.js node_modules/a.js env/pyvenv.cfg build/__pycache__/a.pyc .tool/settings .GIT/x")}
     mv docs/old docs/build; git init -q nested; mkfifo pipe; mkdir empty; ln -s x '.git\u200cmodules'`,
  );
  await worktree.snapshot([".tool"]);

  expect(Object.fromEntries((await worktree.leftOut(sinceMs)).map(({ path, reason }) => [path, reason]))).toEqual({
    "x.log": "ignored",
    "build/new.o": "ignored",
    "docs/build/a.md": "ignored",
    "table.js": "setup",
    "node_modules/a.js": "tool",
    "env/pyvenv.cfg": "tool",
    "build/__pycache__/a.pyc": "tool",
    ".tool/settings": "stray",
    ".GIT": "unstorable",
    ".git\u200cmodules": "unstorable",
    "nested/.git": "unstorable",
    pipe: "unstorable",
    empty: "empty",
  });
});

test("the files that a task names or owns are not buried under a build's", () => {
  const many = (count: number, directory: (n: number) => string, name: string, reason = "ignored") =>
    Array.from({ length: count }, (_, n) => ({ path: `${directory(n)}/${n}${name}`, reason, directory: directory(n) }));
  const files = [
    ...many(5000, () => "dist", ".js"),
    ...many(40, (n) => `src/a${n}`, ".o"),
    ...many(30, (n) => `src/a${n}/__pycache__`, ".pyc", "tool"),
    ...many(1, () => "src/z/build", ".md"),
    ...many(2, () => ".tool", ".json", "stray"),
  ];

  const notices = leftOutNotices(files, { files: ["src/**", "dist/4999.js", ".tool/1.json"] });

  expect(notices.map(({ path, detail }) => [path, detail])).toEqual([
    ["dist", expect.stringMatching(/`.gitignore` matches.*: `dist\/4999.js`.$/)],
    [".tool", expect.stringMatching(/own program.*: `.tool\/1.json`.$/)],
    ["src", expect.stringMatching(/: `src\/z\/build\/0.md`, .* and 35 more.$/)],
    [".", expect.stringMatching(/left by a build.*: `dist\/`, `src\/a0\/__pycache__\/`, .* and 25 more.$/)],
  ]);
});
