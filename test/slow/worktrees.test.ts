import { expect, test } from "vitest";
import { gitIn, repositoryWith, shell } from "../support/repositories.ts";
import { runnerFor, runnerWith, setUp } from "../worktrees/support.ts";

test("in the sandbox, worktrees wait for one install, and none can alter another's", async () => {
  const { open, launch, changed, launcher } = await runnerWith({ "package.json": "1" }, { sandbox: "bubblewrap" });
  const reuse = { keyFiles: ["package.json"], folders: ["node_modules", "~/.cache/tool"] };
  const install =
    "mkdir -p node_modules ~/.cache/tool; pwd >~/.cache/tool/path; ln ~/.cache/tool/path node_modules/path || pwd >node_modules/path";
  const worktrees = await Promise.all([open(), open(), open()]);

  const exits = await Promise.all(worktrees.map((worktree) => setUp(worktree, install, reuse)));
  expect(exits.map(({ ok, reused }) => ok && reused).sort()).toEqual([false, true, true]);
  expect(worktrees.flatMap(({ dirs }) => dirs.overlays)).toHaveLength(launcher.canOverlay ? 4 : 0);
  for (const worktree of worktrees) {
    await launch(worktree, 'test "$(cat node_modules/path ~/.cache/tool/path | uniq)" = "$PWD"');
    await launch(worktree, "echo spoilt | tee node_modules/path ~/.cache/tool/path node_modules/new mine");
    expect(
      await launch(worktree, "cat node_modules/path; git add mine; git commit -qm mine; git log --format=%s"),
    ).toBe("spoilt\nmine\nchange");
    expect(await changed(worktree)).toEqual(["A mine"]);
  }
});

test("what Git LFS itself committed is there in the sandbox", async () => {
  const { root, commit } = repositoryWith({ a: "1" });
  shell(root, "git lfs install --local --skip-repo; git lfs track '*.bin'");
  const head = commit({ "a.bin": "picture" });
  expect(gitIn(root, "cat-file", "blob", "HEAD:a.bin")).toContain("oid sha256:");
  const { open, launch, changed } = await runnerFor({ url: root }, head, "bubblewrap");

  await using worktree = await open();
  expect(await launch(worktree, "git status --porcelain; cat a.bin")).toBe("picture");
  expect(await changed(worktree)).toEqual([]);
});

test("an edit to a reused install is found among the left-out files, though an overlay holds it", async () => {
  const { open, launch } = await runnerWith({ a: "1" }, { sandbox: "bubblewrap" });
  const install = async () => {
    const worktree = await open();
    await setUp(worktree, "mkdir node_modules; touch node_modules/a node_modules/b", {
      keyFiles: [],
      folders: ["node_modules"],
    });
    return worktree;
  };
  await using _first = await install();
  await using worktree = await install();
  const sinceMs = Date.now();
  await launch(worktree, "echo patched >node_modules/a");
  await worktree.snapshot();
  expect(worktree.dirs.overlays).toHaveLength(1);
  expect(await worktree.leftOut(sinceMs)).toEqual([
    { path: "node_modules/a", reason: "tool", directory: "node_modules" },
  ]);
});
