import { join } from "node:path";
import { onTestFinished } from "vitest";
import { defaults, defaultTests } from "../../src/config/defaults.ts";
import { detectGates } from "../../src/gates/detect/detect.ts";
import { decodeTests } from "../../src/gates/reports/test-results.ts";
import type { GateContext } from "../../src/gates/run/gate.ts";
import { runRound } from "../../src/gates/run/round.ts";
import { checkTestIntegrity } from "../../src/gates/test-integrity/check.ts";
import { createMirrors } from "../../src/git/mirrors.ts";
import type { Gate, Round } from "../../src/orchestrator/core/model/gate.ts";
import type { Policy } from "../../src/orchestrator/core/model/policy.ts";
import { sha256 } from "../../src/util/digest.ts";
import { createWorktrees } from "../../src/worktrees/worktrees.ts";
import { startLauncher } from "./launcher.ts";
import { scratch } from "./scratch.ts";

/** Null deletes the file. */
export type Files = Record<string, string | Buffer | null>;

export function gate(name: string, run: string, more: Partial<Gate> = {}): Gate {
  return { name, run, timeoutMs: defaults.gateTimeoutMs, detected: false, report: null, ...more };
}

export function policyWith(more: Partial<Policy>) {
  return { setup: null, gates: [], tests: [...defaultTests], ...more } as Policy;
}

/** A real mirror, whose `commit` writes files on top of a parent's. */
export async function scratchMirror(home = scratch()) {
  const mirror = await createMirrors({ home }).open("acme/web");
  const author = { name: "maintainer", email: "maintainer@example.com" };
  async function commit(files: Files, parent?: { commit: string; tree: string }) {
    const edits = Object.entries(files).map(([path, content]) =>
      content === null ? { path, entry: null } : { path, content },
    );
    const tree = await mirror.edit(parent?.tree ?? "4b825dc642cb6eb9a060e54bf8d69288fbee4904", edits);
    const parents = parent ? [parent.commit] : [];
    return {
      tree,
      commit: await mirror.commit({ tree, parents, message: "Change", at: "2026-01-01T00:00:00Z", author }),
    };
  }
  return { mirror, commit };
}

/** Real rounds of gates on a repository with these files. Without `gates`, they are detected. */
export async function gatedRepository(
  files: Files,
  settings: Partial<Policy> = {},
  { sandbox = "none", path = process.env.PATH, mounts = [] as string[], online = false } = {},
) {
  // Online, it has this machine's mirrors and certificates, as a runner would.
  const network = online ? ["registries"] : [];
  const inherited = Object.entries(online ? process.env : {}).filter(([name]) => !name.startsWith("DIVISI_"));
  const env = { ...Object.fromEntries(inherited), PATH: path };
  const server = { mounts, network: { setup: network, gates: network } };
  const { root, launcher, settings: operator } = await startLauncher(sandbox, { env, server });
  const home = join(root, "state");
  const { mirror, commit } = await scratchMirror(home);
  const worktrees = createWorktrees({
    settings: operator,
    owner: { id: "test", folder: join(home, "owner") },
    launcher,
  });
  onTestFinished(() => worktrees.close());
  const base = await commit(files);
  const policy = policyWith({ ...(!settings.gates && (await detectGates(mirror.tree(base.tree)))), ...settings });
  const blobs = new Map<string, Buffer>();
  const stop = new AbortController();
  const counts = { checkouts: 0, launches: 0 };

  const context = (commit: string): GateContext => ({
    policy,
    signal: stop.signal,
    launcher: Object.assign(Object.create(launcher), {
      launch: (launch) => ++counts.launches && launcher.launch(launch),
    }),
    worktrees: { ...worktrees, open: (source) => (++counts.checkouts && worktrees.open(source)) as never },
    source: {
      repository: "acme/web",
      mirror,
      commit,
      remote: async () => ({ url: root }),
      lfs: "pointers",
      isTrusted: commit === base.commit,
      services: policy.services,
    },
    getBlob: async (digest) => blobs.get(digest) as Buffer,
    onOutput: (text) => text.includes("stop me") && stop.abort(),
    putBlob: async (_kind, content) => {
      blobs.set(sha256(content), Buffer.from(content));
      return sha256(content);
    },
  });

  const text = (digest = "") => blobs.get(digest)?.toString() ?? "";
  async function round(revision = base, onPrepared?: () => void) {
    const result = await runRound(context(revision.commit), { tree: revision.tree, onPrepared });
    const verdict = (name: string) => {
      const found = result.verdicts.find(({ gate }) => gate === name);
      const list = blobs.get(found?.tests?.list ?? "") ?? null;
      return { ...found, printed: text(found?.output), blob: list, list: list && decodeTests(list) };
    };
    const results = Object.fromEntries(result.verdicts.map(({ gate, result }) => [gate, result]));
    return { ...result, verdict, results };
  }

  let baseRound: Round | undefined;
  async function change(changed: Files, changesTests = false, title = "Fix the bug") {
    baseRound ??= await round();
    const revision = await commit(changed, base);
    const [parent, candidate] = [
      { commit: base.commit, round: baseRound },
      { commit: revision.commit, round: await round(revision) },
    ];
    const task = { title, files: ["**"] };
    const findings = await checkTestIntegrity(context(revision.commit), { parent, candidate, task, changesTests });
    const landed = { parent, candidate, task, integrity: findings };
    return { ...findings, round: candidate.round, landed, context: context(revision.commit) };
  }

  return { root, policy, base, commit, counts, text, round, change };
}
