import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { CacheStore } from "../../src/worktrees/cache-store.ts";
import { Trash } from "../../src/worktrees/cleanup.ts";
import { downloadCaches } from "../../src/worktrees/download-caches.ts";
import { repositoryWith, shell } from "../support/repositories.ts";
import { scratch } from "../support/scratch.ts";
import { inside, runnerFor } from "./support.ts";

const signal = new AbortController().signal;
const hourMs = 60 * 60 * 1000;
const reuse = { keyFiles: ["package*.json"], folders: ["node_modules"] };
const install = { run: "mkdir node_modules; echo good >node_modules/x", detected: true, reuse };
const trusted = { isTrusted: true };

/** A repository, and processes that share one home. */
function project(files: Record<string, string> = { "package.json": "1" }) {
  const repository = repositoryWith(files);
  const root = scratch();
  async function start(options = {}) {
    const runner = await runnerFor({ url: repository.root }, repository.head, "none", { root, ...options });
    /** Sets up a worktree, and runs `script` where gates or an agent would. */
    async function round(setup, { commit = repository.head, script = "", keep = false, ...source } = {}) {
      await using worktree = await runner.open(commit, { isTrusted: false, run: "run-1", ...source });
      const { ok, reused, output } = await worktree.setUp(setup, { signal });
      expect({ ok, output }).toEqual({ ok: true, output });
      const changed = await runner.changed(worktree);
      const seen = inside(worktree, `HOME=${worktree.dirs.home}\n${script}`);
      if (keep) await worktree.keepDownloads();
      return { reused, output: output.trim(), seen, changed };
    }
    return { ...runner, round, reuses: async (...args) => (await round(...args)).reused };
  }
  return { ...repository, caches: join(root, "caches"), start };
}

function later(ms: number) {
  const now = Date.now;
  const spy = vi.spyOn(Date, "now").mockImplementation(() => now() + ms);
  onTestFinished(() => spy.mockRestore());
  return () => spy.mockRestore();
}

describe("a cached install", () => {
  test("survives a restart, unless the operator's grants have changed", async () => {
    const { start, caches } = project();
    const granted = (TOKEN: string) => ({ server: { env: { setup: ["TOKEN"] } }, env: { TOKEN } });
    const first = await start(granted("first-secret"));
    await first.round(install, trusted);
    await first.worktrees.close();

    expect(await (await start(granted("first-secret"))).reuses(install, { run: "run-2" })).toBe(true);
    expect(await (await start(granted("other-secret"))).reuses(install, { run: "run-3" })).toBe(false);
    expect(shell(caches, "grep -rl secret . || true")).toBe("");
  });

  test("of an untrusted commit serves only its own run, and nothing that an agent writes is kept", async () => {
    const { reuses, round } = await project().start();
    expect(await reuses(install, { run: "a" })).toBe(false);
    expect(await reuses(install, { run: "a" })).toBe(true);
    expect(await reuses(install, { run: "b" })).toBe(false);
    expect(await reuses(install, { run: "a", ...trusted, script: "echo bad >node_modules/x" })).toBe(false);
    expect(await round(install, { run: "c", script: "cat node_modules/x" })).toMatchObject({
      reused: true,
      seen: "good",
    });
  });

  test("that is damaged or deleted is made again", async () => {
    const { start, caches } = project();
    const { round, reuses } = await start();
    await round(install, trusted);
    for (const damage of ["echo evil | tee */0/x", "rm */0/x", "truncate -s 9 */*.json", 'rm -r "$PWD"']) {
      shell(caches, damage);
      const again = await round(install, { ...trusted, script: "cat node_modules/x" });
      expect(again, damage).toMatchObject({ reused: false, seen: "good" });
    }
    expect(await reuses(install)).toBe(true);
  });

  test("lasts a day with no lock file, and a week with one", async () => {
    const { start, commit } = project();
    const { reuses } = await start();
    const locked = { commit: commit({ "package-lock.json": "1" }) };
    for (const source of [{}, locked]) await reuses(install, { ...trusted, ...source });
    const back = later(25 * hourMs);
    expect([await reuses(install), await reuses(install, locked)]).toEqual([false, true]);
    back();
    later(8 * 24 * hourMs);
    expect(await reuses(install, locked)).toBe(false);
  });

  test("that builds the repository's code serves only its commit", async () => {
    const { start, commit } = project({ "src/code": "1" });
    const { round, reuses } = await start();
    const builds = { run: "cp src/code src/built; mkdir ~/tool; cp src/code ~/tool", detected: true };
    const script = "cat src/built ~/tool/code";
    await round(builds, trusted);
    expect(await round(builds, { script })).toMatchObject({ reused: true, seen: "11", changed: [] });
    const next = commit({ "src/code": "2" });
    expect(await round(builds, { script, commit: next })).toMatchObject({ reused: false, seen: "22" });

    const configures = { run: "echo token=1 >>~/.npmrc", detected: true };
    expect([await reuses(configures, trusted), await reuses(configures, trusted)]).toEqual([false, false]);
  });

  test("stays within `cacheSize`, and 0 empties the cache", async () => {
    const { start, caches } = project();
    const { round } = await start({ server: { cacheSize: "100K" } });
    const large = { ...install, run: "mkdir node_modules; seq 50000 >node_modules/x" };
    expect((await round(large, trusted)).output).toContain("not cached. It is larger than the operator's `cacheSize`");
    await round(install, trusted);
    expect(readdirSync(caches)).toHaveLength(1);

    const off = await start({ server: { cacheSize: "0" } });
    expect([await off.reuses(install, trusted), await off.reuses(install, trusted)]).toEqual([false, false]);
    expect(readdirSync(caches)).toEqual([]);
  });
});

test("the least recently used entry goes first, but never one that is in use", () => {
  const home = scratch();
  const trash = new Trash(scratch());
  onTestFinished(() => trash.close());
  const store = new CacheStore(home, "owner", 200, trash);
  let now = Date.now();
  vi.useFakeTimers({ toFake: ["Date"] });
  onTestFinished(() => void vi.useRealTimers());
  const tick = () => vi.setSystemTime(++now);
  function add(key: string) {
    tick();
    store.add(key, scratch(), { items: [], bytes: 100, savedAt: now, expiresAt: now + hourMs });
    tick();
    return readdirSync(join(home, "caches")).map((name) => name[0]);
  }
  add("a");
  add("b");
  store.open(["a"])?.[Symbol.dispose]();
  expect(add("c")).toEqual(["a", "c"]);
  using _inUse = store.open(["a"]);
  add("d");
  expect(add("e")).toEqual(["a", "e"]);
});

describe("download caches", () => {
  const download = (name: string) => `mkdir -p ~/.m2/repository; touch ~/.m2/repository/${name}`;
  const configured = (name: string) => ({ run: `ls ~/.m2/repository 2>/dev/null; ${download(name)}`, detected: false });

  test("are filled by a trusted commit's set-up and gates, and by nothing else", async () => {
    const { round } = await project().start();
    await round(configured("set-up"), { ...trusted, script: download("gate"), keep: true });
    await round(configured("set-up"), { ...trusted, script: download("agent") });
    await round(configured("untrusted"), { script: download("untrusted-gate"), keep: true });
    expect(await round(configured("x"), { run: "run-2" })).toMatchObject({ reused: false, output: "gate\nset-up" });
    expect((await round(configured("x"), { repository: "acme/other" })).output).toBe("");
  });

  test("give a reused install what its gates downloaded, and nothing that only installing needs", async () => {
    const { start, commit } = project();
    const { round } = await start();
    const run = `ls ~/.npm/_cacache 2>/dev/null; mkdir -p ~/.npm/_cacache; touch ~/.npm/_cacache/a; ${download("set-up")}`;
    const setup = { run, detected: true, reuse: { ...reuse, folders: ["~/.m2/repository"] } };
    await round(setup, { ...trusted, script: download("gate"), keep: true });
    const script = "cd; find .m2/repository .npm -type f 2>/dev/null | sort";
    expect(await round(setup, { script })).toMatchObject({
      reused: true,
      seen: ".m2/repository/gate\n.m2/repository/set-up",
    });
    expect(await round(setup, { commit: commit({ "package.json": "2" }) })).toMatchObject({
      reused: false,
      output: "a",
    });
  });

  test("are whole and private for each commit that must install again", async () => {
    const { start, commit } = project();
    const { round } = await start();
    const run =
      "mkdir -p ~/.cache/pip; cd ~/.cache/pip; cat * 2>/dev/null | wc -c; printf x | tee $(seq 250) >/dev/null";
    const setup = { run, detected: true };
    await round(setup, trusted);
    expect((await round(setup)).reused).toBe(true);
    for (const code of ["1", "2"]) {
      const next = await round(setup, { commit: commit({ code }), script: "echo spoilt >~/.cache/pip/1" });
      expect(next).toMatchObject({ reused: false, output: "250" });
    }
  });

  test.each([
    [".m2/repository", "org/lib/1/lib.jar", ["com/own/maven-metadata-local.xml", "com/own/1/own.jar", "a.lastUpdated"]],
    [".cache/uv", "sdists-v9/pypi/a", ["sdists-v9/path/a", "sdists-v9/editable/a", "environments-v2/a"]],
    [".gradle/caches/modules-2", "files-2.1/a.jar", ["modules-2.lock", "gc.properties"]],
    [".nuget/packages", "lib/1/.nupkg.metadata", ["own/1/.nupkg.metadata", "own/1/own.dll"]],
  ])("%s keeps only what was downloaded", async (path, kept, removed) => {
    const local = removed.map((file) => [file, '{ "source": "/feed" }']);
    const folder = scratch({ [kept]: '{ "source": "https://example.com" }', ...Object.fromEntries(local) });
    await downloadCaches([], "")
      .find((cache) => cache.path === path)
      ?.clean?.(folder);
    expect([kept, ...removed].filter((file) => existsSync(join(folder, file)))).toEqual([kept]);
  });

  test("leave out Go's builds where C files may be included", () => {
    const hasBuilds = (paths: string[]) => downloadCaches(paths, "").some(({ path }) => path.endsWith("go-build"));
    expect([hasBuilds(["a.go"]), hasBuilds(["a.go", "include/a.h"])]).toEqual([true, false]);
  });
});

describe("`cache`", () => {
  const cache = { key: ["lock"], paths: ["deps", "~/.cargo"] };
  const run = `find deps ~/.cargo -type f -printf '%f\\n' 2>/dev/null | sort
    mkdir -p ~/.cargo; touch deps/a deps/b ~/.cargo/tool ~/.cargo/credentials.toml`;
  const setup = { run, detected: false };
  const files = { lock: "1", "deps/committed": "1" };

  test("is restored before the set-up, without credentials, and never over committed files", async () => {
    const { start, commit } = project(files);
    const { round } = await start();
    await round(setup, { cache });
    expect((await round(setup, { cache, ...trusted })).output).toBe("committed");
    expect(await round(setup, { cache })).toMatchObject({
      reused: false,
      output: "a\nb\ncommitted\ntool",
      changed: [],
    });

    const covered = await round(setup, { cache, commit: commit({ "deps/a": "mine" }), script: "cat deps/a" });
    expect(covered).toMatchObject({ seen: "mine", output: expect.stringContaining("did not restore `deps/a`") });
    expect((await round(setup, { cache, commit: commit({ lock: "2" }) })).output).toBe("a\ncommitted");
  });

  test("leaves no restored build newer than the sources", async () => {
    const { start } = project(files);
    const { round, open } = await start();
    const builds = { run: "test -e deps/built || touch deps/built; find lock -newer deps/built", detected: false };
    await using early = await open(undefined, { cache });
    expect((await round(builds, { cache, ...trusted })).output).toBe("");
    expect((await early.setUp(builds, { signal })).output).toBe("lock\n");
  });

  test("says why it is not used", async () => {
    const { round } = await project(files).start();
    const output = async (given, detected = false) =>
      (await round({ run: "true", detected }, { cache: { ...cache, ...given }, ...trusted })).output;
    expect(await output({}, true)).toContain("because the set-up is detected");
    expect(await output({ key: ["*.lock"] })).toContain("matches no committed file: `*.lock`");
    expect(await output({})).toContain("made nothing in `cache.paths`");
  });
});
