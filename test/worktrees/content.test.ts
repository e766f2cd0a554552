import { describe, expect, test } from "vitest";
import { sha256 } from "../../src/util/digest.ts";
import { submoduleRemote } from "../../src/worktrees/external-content.ts";
import { UnstorableChange } from "../../src/worktrees/worktree.ts";
import { filesOf } from "../git/support.ts";
import { gitIn, repositoryWith, serveRepositories, shell } from "../support/repositories.ts";
import { writeFiles } from "../support/scratch.ts";
import { inside, manyFiles, runnerFor, runnerWith } from "./support.ts";

const token = "dummy-token-for-tests";
const authorization = `Basic ${btoa(`x-access-token:${token}`)}`;

function addSubmodules(root: string, submodules: Record<string, { url?: string; head: string }>) {
  for (const [path, { url, head }] of Object.entries(submodules)) {
    gitIn(root, "update-index", "--add", "--cacheinfo", `160000,${head},${path}`);
    if (!url) continue;
    gitIn(root, "config", "-f", ".gitmodules", `submodule.${path}.v1.path`, path);
    gitIn(root, "config", "-f", ".gitmodules", `submodule.${path}.v1.url`, url);
  }
  gitIn(root, "add", ".gitmodules");
  gitIn(root, "commit", "-m", "submodules");
  return gitIn(root, "rev-parse", "HEAD");
}

describe("submodules", () => {
  test("on the same host are there, nested too, and show as no change", async () => {
    const host = await serveRepositories();
    const inner = host.add("other/inner.git", { deep: "3" });
    const library = host.add("acme/library.git", { code: "2" });
    const web = host.add("acme/web.git", manyFiles(250));
    const nested = addSubmodules(library.root, { inner: { url: "git@127.0.0.1:other/inner.git", head: inner.head } });
    const head = addSubmodules(web.root, { "vendor/lib": { url: "../library.git", head: nested } });
    const { open, changed } = await runnerFor({ url: web.url, token }, head);

    for (const _ of ["new", "used again"]) {
      await using worktree = await open();
      expect(worktree.notices).toEqual([]);
      expect(inside(worktree, "cat vendor/lib/code vendor/lib/inner/deep; git status --porcelain")).toBe("23");
      expect(worktree.dirs.readOnly).toHaveLength(3);
      inside(worktree, "echo edit | tee vendor/lib/code vendor/lib/new");
      expect(await changed(worktree)).toEqual([]);
    }
    await using worktree = await open();
    inside(worktree, "rm -r vendor");
    expect(await changed(worktree)).toEqual(["D vendor/lib"]);
    await worktree.restore(head);
    expect(inside(worktree, "cat vendor/lib/inner/deep")).toBe("3");
    expect(await changed(worktree)).toEqual([]);
    expect(host.requests.every(({ headers }) => headers.authorization === authorization)).toBe(true);
  });

  test("that name a local path, another protocol or a private host are missing, with the reason", async () => {
    const [host, other] = [await serveRepositories(), await serveRepositories()];
    const { root, url, head: commit } = other.add("private.git", { secret: "1" });
    const web = host.add("web.git", { a: "1" });
    const cases = {
      absent: ["../absent.git", "not found"],
      file: [`file://${root}`, "not that of a web or SSH host"],
      helper: ["ext::true", "not that of a web or SSH host"],
      http: [url, "only over HTTPS"],
      https: [url.replace("http", "https"), "not a public host"],
      path: [root, "not that of a web or SSH host"],
      undeclared: [undefined, "gives no address"],
    };
    const entries = Object.entries(cases);
    const head = addSubmodules(
      web.root,
      Object.fromEntries(entries.map(([path, [url]]) => [path, { url, head: commit }])),
    );
    const { open, changed } = await runnerFor({ url: web.url, token }, head);

    await using worktree = await open();
    expect(worktree.notices.toSorted((a, b) => (a.path < b.path ? -1 : 1))).toEqual(
      entries.map(([path, [, why = ""]]) => ({ kind: "missing-content", path, detail: expect.stringContaining(why) })),
    );
    expect(await changed(worktree)).toEqual([]);
    expect(other.requests).toEqual([]);
  });

  test("stop being fetched when the job is cancelled", async () => {
    const host = await serveRepositories();
    const web = host.add("web.git", { a: "1" });
    const head = addSubmodules(web.root, { lib: { url: "../stalled.git", head: web.head } });
    const { open, mirror } = await runnerFor({ url: web.url }, head);
    const [job, reason] = [new AbortController(), new Error("The job was cancelled.")];
    host.intercept = ({ url }) => {
      if (url?.includes("stalled")) job.abort(reason);
      return job.signal.aborted;
    };
    await expect(open(head, { mirror: mirror.withSignal(job.signal) })).rejects.toBe(reason);
  });

  test("keep the address that they had when the run began", async () => {
    const host = await serveRepositories();
    const web = host.add("web.git", { a: "1" });
    const start = addSubmodules(web.root, { lib: { url: "../absent.git", head: web.head } });
    const head = addSubmodules(web.root, { lib: { url: "../chosen-by-an-agent.git", head: web.head } });

    await using worktree = await (await runnerFor({ url: web.url }, head)).open(head, { start });
    expect(worktree.notices).toMatchObject([{ path: "lib", detail: expect.stringContaining("absent.git") }]);
    expect(host.requests.filter(({ url }) => url?.includes("chosen"))).toEqual([]);
  });

  test("are read through `readAlso` only where the base has them, nested ones too", async () => {
    const host = await serveRepositories();
    const secret = host.add("secret.git", { key: "1" });
    const library = host.add("library.git", { code: "2" });
    const web = host.add("web.git", { a: "1" });
    const granted = { url: "../secret.git", head: secret.head };
    const nested = addSubmodules(library.root, { inner: granted });
    gitIn(library.root, "tag", "v2");
    const base = addSubmodules(web.root, {
      lib: { url: "../library.git", head: nested },
      moved: { url: "../library.git", head: library.head },
      redirected: { url: "../library.git", head: library.head },
    });
    const head = addSubmodules(web.root, {
      added: granted,
      moved: { url: "../library.git", head: nested },
      redirected: granted,
    });
    host.intercept = ({ url, headers }, response) =>
      Boolean(url?.includes("secret") && headers.authorization !== authorization && response.writeHead(404).end());
    const remote = async (url?: string) => (url === secret.url ? { url, token } : { url: web.url, token: "own" });

    const { open } = await runnerFor({ url: web.url }, head);
    await using worktree = await open(head, { run: "1", remote, base: { commit: base, branch: "main" } });

    expect(inside(worktree, "find . -name key; git -C lib describe --tags")).toBe("./lib/inner/key\nv2");
    expect(Object.fromEntries(worktree.notices.map(({ path, detail }) => [path, detail]))).toEqual(
      Object.fromEntries(
        ["added", "moved/inner", "redirected"].map((path) => [path, expect.stringContaining("only the base's")]),
      ),
    );
  });

  test.each([
    ["../b.git", "https://example.test/acme/b.git"],
    ["./b", "https://example.test/acme/a.git/b"],
    ["../../../../x/b", "https://example.test/x/b"],
    ["ssh://git@EXAMPLE.test:22/x/b.git", "https://example.test/x/b.git"],
    ["git://example.test/x/b", "https://example.test/x/b"],
    ["https://user:password@example.test/x/b", "https://example.test/x/b"],
  ])("at %s are fetched from %s", async (url, expected) => {
    const parent = { url: "https://example.test/acme/a.git", token };
    expect(await submoduleRemote(parent, { name: "b", path: "b", url })).toEqual({ url: expected, token });
  });

  test("of a local repository come from its own checkout", async () => {
    const library = repositoryWith({ code: "2" });
    const { root } = repositoryWith({ a: "1" });
    gitIn(root, "-c", "protocol.file.allow=always", "submodule", "add", library.root, "here");
    const head = addSubmodules(root, { elsewhere: { url: library.root, head: library.head } });

    await using worktree = await (await runnerFor({ url: root }, head)).open();
    expect(inside(worktree, "cat here/code")).toBe("2");
    expect(worktree.notices).toMatchObject([
      { path: "elsewhere", detail: expect.stringContaining("submodule update") },
    ]);
  });
});

describe("LFS content", () => {
  const pointerTo = (content: string) =>
    `version https://git-lfs.github.com/spec/v1\noid sha256:${sha256(content)}\nsize ${content.length}\n`;
  const attributes = { ".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text" };

  async function withPicture() {
    const runner = await runnerWith({ ...attributes, "a.bin": pointerTo("picture"), "raw.bin": "never a pointer" });
    const oid = sha256("picture");
    writeFiles(runner.root, { [`.git/lfs/objects/${oid.slice(0, 2)}/${oid.slice(2, 4)}/${oid}`]: "picture" });
    return runner;
  }

  test("is there, shows as no change, and may be moved but not edited", async () => {
    const { open, changed, mirror } = await withPicture();
    await using worktree = await open();
    expect(inside(worktree, "git status --porcelain; git reset -q --hard; cat a.bin")).toBe("picture");
    expect([worktree.notices, await changed(worktree)]).toEqual([[], []]);

    inside(worktree, "mv a.bin b.bin; printf edited >raw.bin");
    const moved = await worktree.snapshot();
    expect(await filesOf(mirror, moved)).toEqual({ ...attributes, "b.bin": pointerTo("picture"), "raw.bin": "edited" });
    inside(worktree, "echo edit | tee b.bin new.bin");
    await expect(worktree.snapshot()).rejects.toThrow(UnstorableChange);
    await expect(worktree.snapshot()).rejects.toThrow("`b.bin` and `new.bin`, which Git LFS stores");
    await worktree.restore(moved);
    expect([inside(worktree, "cat b.bin"), await worktree.snapshot()]).toEqual(["picture", moved]);
  });

  test("is left as pointers when the settings say so", async () => {
    const { open, changed, head } = await withPicture();
    await using worktree = await open(head, { lfs: "pointers" });
    expect(inside(worktree, "cat a.bin; mv a.bin b.bin")).toContain("oid sha256:");
    expect(worktree.notices).toMatchObject([{ path: "a.bin", detail: expect.stringContaining("lfs: pointers") }]);
    expect(await changed(worktree)).toEqual(["D a.bin", "A b.bin"]);
  });

  test("is downloaded once and verified, and the token stays with the repository's host", async () => {
    const [host, storage] = [await serveRepositories(), await serveRepositories()];
    const pointers = { "good.bin": pointerTo("good"), "lost.bin": pointerTo("lost"), "wrong.bin": pointerTo("true") };
    const { url, head } = host.add("web.git", { ...attributes, ...pointers });
    const download = (text: string) => ({
      download: { href: `${storage.url}/${text}`, header: { "x-signed": "yes" } },
    });
    const objects = [
      { oid: sha256("good"), actions: download("good") },
      { oid: sha256("true"), actions: download("fake") },
      { oid: sha256("lost"), error: { code: 404, message: "Object does not exist" } },
    ];
    host.intercept = ({ url, headers }, response) =>
      url === "/web.git/info/lfs/objects/batch" &&
      headers.authorization === authorization &&
      Boolean(response.end(JSON.stringify({ objects })));
    storage.intercept = ({ url }, response) => Boolean(response.end(url?.slice(1)));
    const { open, changed, mirror } = await runnerFor({ url, token }, head);

    for (const worktree of await Promise.all([open(), open()])) {
      expect(inside(worktree, "cat good.bin wrong.bin")).toBe(`good${pointerTo("true").trimEnd()}`);
      expect(Object.fromEntries(worktree.notices.map(({ path, detail }) => [path, detail]))).toEqual({
        "lost.bin": expect.stringContaining("Object does not exist"),
        "wrong.bin": expect.stringContaining("does not match its pointer"),
      });
      expect(await changed(worktree)).toEqual([]);
    }
    expect(storage.requests.filter(({ url }) => url === "/good")).toHaveLength(1);
    expect(storage.requests.every(({ headers }) => headers["x-signed"] && !headers.authorization)).toBe(true);
    expect(shell(mirror.path, "find lfs objects -type f -name 'tmp_*'")).toBe("");
  });
});
