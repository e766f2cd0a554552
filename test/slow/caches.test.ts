import { join } from "node:path";
import { expect, test } from "vitest";
import { repositoryWith, shell } from "../support/repositories.ts";
import { runnerFor } from "../worktrees/support.ts";
import { pathWith } from "./gates/toolchains.ts";

const signal = new AbortController().signal;
const server = { network: { setup: [], agent: [], gates: [] } };

test("Go reuses what the base's gates compiled, and none of their test results", async () => {
  const { root, head } = repositoryWith({
    "go.mod": "module example.com/a\n\ngo 1.21\n",
    "a_test.go": 'package a\n\nimport "testing"\n\nfunc TestA(t *testing.T) {}\n',
  });
  const { open, launch } = await runnerFor({ url: root }, head, "bubblewrap", {
    server,
    env: { PATH: pathWith("go") },
  });
  const setup = { run: "go version", detected: false };
  const goTest = "go test -vet=off ./...";

  await using base = await open();
  await base.setUp(setup, { signal });
  await launch(base, goTest);
  expect(await launch(base, goTest)).toContain("(cached)");
  await base.keepDownloads();

  await using candidate = await open(head, { isTrusted: false });
  await candidate.setUp(setup, { signal });
  expect(await launch(candidate, "go list -f '{{.Stale}}' testing")).toBe("false");
  expect(await launch(candidate, goTest)).toMatch(/^ok\s+example.com\/a\s+[\d.]+s$/);
});

test("deleting the cache takes nothing from a worktree that uses it", async () => {
  const { root, head } = repositoryWith({ "package.json": "1" });
  const { open, launch, home } = await runnerFor({ url: root }, head, "bubblewrap", { server });
  const reuse = { keyFiles: ["package.json"], folders: ["node_modules"] };
  const setup = { run: "mkdir node_modules; echo good >node_modules/x", detected: true, reuse };
  async function reuses(script: string) {
    await using worktree = await open();
    const { reused } = await worktree.setUp(setup, { signal });
    shell(home, script);
    expect(await launch(worktree, "cat node_modules/x; echo bad >>node_modules/x")).toBe("good");
    return reused;
  }
  const remove = `rm -r '${join(home, "caches")}'`;
  expect([await reuses(":"), await reuses(":"), await reuses(remove), await reuses(":")]).toEqual([
    false,
    true,
    true,
    false,
  ]);
});
