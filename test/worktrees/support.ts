import { expect, onTestFinished } from "vitest";
import { loadOperatorSettings } from "../../src/config/operator.ts";
import type { Remote } from "../../src/git/mirror.ts";
import { createLauncher } from "../../src/sandbox/launcher.ts";
import { becomeOwner } from "../../src/store/owner.ts";
import { createSecrets } from "../../src/util/secrets.ts";
import type { Worktree, WorktreeSource } from "../../src/worktrees/worktree.ts";
import { createWorktrees } from "../../src/worktrees/worktrees.ts";
import { emptyMirror } from "../git/support.ts";
import { repositoryWith, shell } from "../support/repositories.ts";
import { scratch, writeFiles } from "../support/scratch.ts";

const signal = new AbortController().signal;

/** A runner's worktrees for the repository at this remote. */
export async function runnerFor(
  source: Remote,
  head: string,
  sandbox = "none",
  { root = scratch(), server = {}, env = {} } = {},
) {
  writeFiles(root, { "server.yml": JSON.stringify({ sandbox, ...server }) });
  const { home, mirror, mirrors } = await emptyMirror(root);
  const owner = becomeOwner(home);
  const settings = loadOperatorSettings({ env: { PATH: process.env.PATH, DIVISI_HOME: home, ...env } });
  const launcher = await createLauncher({ settings, secrets: createSecrets(), owner: owner.id, warn() {} });
  const worktrees = createWorktrees({ settings, owner, launcher });
  onTestFinished(async () => {
    await worktrees.close();
    owner[Symbol.dispose]();
  });
  const remote = async () => source;

  return {
    home,
    owner,
    mirror,
    mirrors,
    worktrees,
    launcher,
    async open(commit = head, overrides: Partial<WorktreeSource> = {}) {
      await mirror.fetch(remote, [commit]);
      return worktrees.open({
        repository: "acme/web",
        mirror,
        commit,
        remote,
        lfs: "fetch",
        isTrusted: true,
        ...overrides,
      });
    },
    /** What a snapshot changes, as `A path`, `M path` or `D path`. */
    async changed(worktree: Worktree, strays?: string[]) {
      const changes = await mirror.changes(head, await worktree.snapshot(strays));
      return changes.map(({ status, path }) => `${status[0]?.toUpperCase()} ${path}`);
    },
    /** What a script prints when it is launched as an agent is. */
    async launch({ dirs }: Worktree, script: string) {
      const details = {
        repository: "acme/web",
        dirs,
        command: "sh",
        args: ["-ec", script],
        timeoutMs: 300_000,
        signal,
      };
      const exit = await launcher.launch({ phase: "agent", ...details });
      expect(exit).toMatchObject({ code: 0, output: exit.output });
      return exit.output.trimEnd();
    },
  };
}

/** `prepare` may change the repository before the commit that is worked on. */
export async function runnerWith(
  files: Record<string, string | Buffer>,
  { prepare = "", format = "sha1", sandbox = "none" } = {},
) {
  const repository = repositoryWith(files, { format });
  if (prepare) shell(repository.root, prepare);
  const head = prepare ? repository.commit() : repository.head;
  return { ...repository, head, ...(await runnerFor({ url: repository.root }, head, sandbox)) };
}

export function inside({ dirs }: Worktree, script: string) {
  return shell(dirs.worktree, script);
}

export function setUp(worktree: Worktree, run: string, reuse?: { keyFiles: string[]; folders: string[] }) {
  return worktree.setUp({ run, detected: true, ...(reuse && { reuse }) }, { signal });
}

export function manyFiles(count: number) {
  return Object.fromEntries(Array.from({ length: count }, (_, n) => [`src/${n % 10}/file-${n}`, `${n}\n`]));
}
