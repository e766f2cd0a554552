import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { localRepository } from "../../src/git/local-repository.ts";
import { gitIn, repositoryWith, serveRepositories, shell } from "../support/repositories.ts";
import { scratch, writeFiles } from "../support/scratch.ts";
import { commitOn, emptyMirror, filesOf, mirrorOf } from "./support.ts";

const noRemote = () => Promise.reject(new Error("The remote was not needed."));

function stubEnv(variables: Record<string, string>) {
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
}

describe("a mirror", () => {
  test("is shared by users that fetch at once, among the locks of a killed one", async () => {
    const { url, head } = (await serveRepositories()).add("web.git", { a: "1" });
    const { home, mirror } = await emptyMirror();
    const locks = ["config", "HEAD", "shallow", "packed-refs", "FETCH_HEAD", `refs/whole/${head}`];
    writeFiles(mirror.path, Object.fromEntries(locks.map((name) => [`${name}.lock`, ""])));

    const users = await Promise.all([1, 2, 3].map(() => emptyMirror(home)));
    await Promise.all(users.map((user) => user.mirror.fetch(async () => ({ url }), [head])));
    await mirror.fetch(noRemote, [head]);
    expect(await filesOf(mirror, head)).toEqual({ a: "1" });
    expect(readdirSync(join(home, "mirrors"))).toHaveLength(1);
  });

  test("does not take a commit without its files for one that it has", async () => {
    const { root, head, remote } = repositoryWith({ a: "1" });
    const { mirror } = await emptyMirror();
    shell(root, `git cat-file commit HEAD | git --git-dir='${mirror.path}' hash-object -w -t commit --stdin`);
    expect(await mirror.has(head)).toBe(false);
    await mirror.fetch(remote, [head]);
    expect(await filesOf(mirror, head)).toEqual({ a: "1" });
  });

  test("can be deleted at any time", async () => {
    const { mirror, head, remote } = await mirrorOf({ a: "1" });
    rmSync(mirror.path, { recursive: true });
    await mirror.fetch(remote, [head]);
    expect(gitIn(mirror.path, "show", `${head}:a`)).toBe("1");
  });

  test("is discarded when it is damaged, and only then", async () => {
    const { mirrors, mirror, head } = await mirrorOf({ a: "1" });
    shell(
      mirror.path,
      `git cat-file commit ${head} | sed 's/[<>]//g' | git hash-object -w -t commit --literally --stdin`,
    );
    await mirrors.repair("acme/web");
    expect(await mirror.has(head)).toBe(true);

    shell(
      mirror.path,
      "chmod u+w objects/pack/*; printf damage | dd of=$(ls objects/pack/*.pack) bs=1 seek=40 conv=notrunc",
    );
    await mirrors.repair("acme/web");
    expect(await (await mirrors.open("acme/web")).has(head)).toBe(false);
  });

  test("joins its packs without losing a commit that no ref names", async () => {
    const { mirror, head, commit, remote } = await mirrorOf({ a: "1" });
    const unnamed = await commitOn(mirror, head, { b: "2" });
    rmSync(join(mirror.path, "refs/whole", unnamed));
    shell(
      mirror.path,
      "for n in $(seq 33); do echo $n | git hash-object -w --stdin | git pack-objects -q objects/pack/pack; done",
    );

    await mirror.fetch(remote, [commit({ c: "3" })]);
    expect(readdirSync(join(mirror.path, "objects/pack")).length).toBeLessThan(12);
    expect(await mirror.has(unnamed)).toBe(true);
  });

  test("ignores the caller's git variables and settings", async () => {
    const { root, head, remote } = repositoryWith({ a: "1" });
    const user = scratch({ ".gitconfig": "broken [" });
    const elsewhere = { GIT_DIR: join(root, "x"), GIT_OBJECT_DIRECTORY: user, GIT_CONFIG_PARAMETERS: "broken" };
    stubEnv({ ...elsewhere, HOME: user, GIT_CONFIG_GLOBAL: join(user, ".gitconfig") });
    const { mirror } = await emptyMirror();
    await mirror.fetch(remote, [head]);
    expect(await filesOf(mirror, head)).toEqual({ a: "1" });
    expect(readdirSync(user)).toEqual([".gitconfig"]);
  });
});

describe("a local repository", () => {
  const detach = "git checkout -q --detach; git branch -q -D main; git remote remove origin";
  test.each([
    ["an ordinary clone", "git clone -q SOURCE 'a: \"copy'"],
    ["a shallow clone", "git clone -q --depth 1 file://SOURCE 'a: \"copy'"],
    ["a shallow clone with no branch", `git clone -q --depth 1 file://SOURCE 'a: "copy'; cd a*; ${detach}`],
    ["a partial clone", "git clone -q --filter=blob:none file://SOURCE 'a: \"copy'"],
    ["a clone that borrows its objects", "git clone -q --shared SOURCE 'a: \"copy'"],
    ["a linked worktree on a detached HEAD", 'git -C SOURCE worktree add -q --detach "$PWD/a: \\"copy"'],
  ])("may be %s, and gets a branch with no hook run and no file touched", async (_, make) => {
    const source = repositoryWith({ a: "1" });
    const head = source.commit({ a: "2" });
    gitIn(source.root, "config", "uploadpack.allowFilter", "true");
    const parent = scratch();
    shell(parent, make.replace("SOURCE", source.root));
    const root = join(parent, 'a: "copy');
    const hooks = scratch();
    for (const name of ["pre-receive", "update", "post-receive", "reference-transaction"]) {
      shell(hooks, `printf '#!/bin/sh\\ntouch ${hooks}/ran' >${name}; chmod +x ${name}`);
    }
    shell(root, `git config core.hooksPath ${hooks}; touch a`);
    const index = gitIn(root, "rev-parse", "--path-format=absolute", "--git-path", "index");
    const indexBefore = readFileSync(index);

    expect(await localRepository(root)).toMatchObject({ root, head: { commit: head }, dirty: false });
    const { mirror } = await emptyMirror();
    await mirror.fetch(async () => ({ url: root }), [head]);
    const commit = await commitOn(mirror, head, { b: "3" });
    expect(await mirror.push({ url: root }, commit, "divisi/é'$(x)")).toEqual({ result: "pushed" });

    expect(await mirror.remoteTip({ url: root }, "divisi/é'$(x)")).toBe(commit);
    expect(gitIn(root, "show", `${commit}:b`)).toBe("3");
    expect([existsSync(join(hooks, "ran")), existsSync(join(root, "b"))]).toEqual([false, false]);
    expect(readFileSync(index)).toEqual(indexBefore);
    gitIn(mirror.path, "fsck");
  });

  test("keeps its checked-out branch, and a branch that is in the way is a refusal", async () => {
    const { mirror, head, root } = await mirrorOf({ a: "1" }, "sha256");
    shell(root, "git config receive.denyCurrentBranch updateInstead; git branch divisi");
    const commit = await commitOn(mirror, head, { b: "2" });
    expect(await mirror.push({ url: root }, commit, "main")).toMatchObject({ result: "refused" });
    expect(await mirror.push({ url: root }, commit, "divisi/run")).toMatchObject({ result: "refused" });
    expect(await mirror.push({ url: root }, commit, "other")).toEqual({ result: "pushed" });
    expect(existsSync(join(root, "b"))).toBe(false);
  });

  test("is described from any of its folders, or explains what it lacks", async () => {
    const { root, head } = repositoryWith({ "src/a": "1" });
    shell(root, "git config user.name maintainer; git config user.email m@example.com; echo 2 >src/new");
    stubEnv({ GIT_DIR: "/nowhere", GIT_AUTHOR_NAME: "", GIT_AUTHOR_EMAIL: "" });
    expect(await localRepository(join(root, "src"))).toEqual({
      root,
      head: { commit: head, tree: gitIn(root, "rev-parse", "HEAD^{tree}") },
      branch: "main",
      dirty: true,
      author: { name: "maintainer", email: "m@example.com" },
    });
    gitIn(root, "checkout", "--detach");
    expect((await localRepository(root)).branch).toBeNull();

    const empty = scratch();
    await expect(localRepository(empty)).rejects.toThrow("git init");
    gitIn(empty, "init");
    await expect(localRepository(empty)).rejects.toThrow("Make a first commit");
  });
});

describe("over HTTP", () => {
  const token = "dummy-token-for-tests";

  async function served() {
    const host = await serveRepositories();
    const repository = host.add("web.git", { a: "1" });
    const remote = { url: repository.url, token };
    const { mirror } = await emptyMirror();
    await mirror.fetch(async () => remote, [repository.head]);
    return { ...repository, host, remote, mirror, change: await commitOn(mirror, repository.head, { b: "2" }) };
  }

  test("the token goes with each request, and a push can be repeated but never forces", async () => {
    const { host, mirror, remote, head, change, root } = await served();
    gitIn(root, "branch", "x/refs/heads/run");
    expect(await mirror.remoteTip(remote, "run")).toBeNull();
    expect(await mirror.push(remote, change, "run")).toEqual({ result: "pushed" });
    expect(await mirror.push(remote, change, "run")).toEqual({ result: "pushed" });
    expect(await mirror.push(remote, await commitOn(mirror, head, { c: "3" }), "run")).toEqual({ result: "moved" });
    expect(await mirror.remoteTip(remote, "run")).toBe(change);

    const sent = new Set(host.requests.map(({ headers }) => headers.authorization));
    expect([...sent]).toEqual([`Basic ${btoa(`x-access-token:${token}`)}`]);
    expect(shell(mirror.path, `grep -rl -e ${token} -e Basic . || true`)).toBe("");
  });

  test("a rule's refusal comes back in its own words, without the token", async () => {
    const { mirror, remote, change, root } = await served();
    writeFiles(root, { ".git/hooks/pre-receive": `#!/bin/sh\necho "GH013: rule violations ${token}"; exit 1` });
    shell(root, "chmod +x .git/hooks/pre-receive");
    expect(await mirror.push(remote, change, "run")).toEqual({
      result: "refused",
      message: "GH013: rule violations ***\n[remote rejected] (pre-receive hook declined)",
    });
  });

  test("403 and 404 are refusals, while 401, 429, 5xx, a reset and a locked ref are transient", async () => {
    const { host, mirror, remote, change, root } = await served();
    const outcome = () => mirror.push(remote, change, "run").then(({ result }) => result, String);
    writeFiles(root, { ".git/refs/heads/run.lock": "" });
    expect(await outcome()).toContain("git push failed");
    for (const status of [403, 404, 401, 429, 502]) {
      host.intercept = (_, response) =>
        Boolean(response.writeHead(status, { "content-type": "text/plain" }).end(token));
      const said = await outcome();
      expect(said).toContain([403, 404].includes(status) ? "refused" : "git push failed");
      expect(said).not.toContain(token);
    }
    host.intercept = (request) => Boolean(request.socket.destroy());
    expect(await outcome()).toContain("git push failed");
  });

  test("a redirect takes the token nowhere", async () => {
    const { host, mirror, remote } = await served();
    const other = await serveRepositories();
    host.intercept = ({ url }, response) => Boolean(response.writeHead(301, { location: other.url + url }).end());
    await expect(mirror.remoteTip(remote, "main")).rejects.toThrow("301");
    expect(other.requests).toEqual([]);
  });
});
