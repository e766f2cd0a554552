import { expect, test } from "vitest";
import { sparedGates } from "../../src/gates/paths.ts";
import { CoreRun, outline, round, sha, spec } from "../orchestrator/run-builder.ts";
import { gate, scratchMirror } from "../support/gates.ts";

const manifest = (web: string) => JSON.stringify({ scripts: { "test:web": web, other: "true" } });
const files = {
  "package.json": manifest("sh tools/web.sh"),
  "tools/web.sh": "jest --config=./jest.web.js\n",
  "tools/install.sh": "pip install -r deps.list\n",
  "tools/db.sh": "postgres\n",
  "jest.web.js": "",
  "deps.list": "",
};
const gates = [
  gate("web", "npm run test:web", { paths: ["web/**", "shared"] }),
  gate("api", "make -C api", { paths: ["api/**", "shared"] }),
  gate("lint", "true"),
];
const withSetup = {
  gates,
  setup: { run: "sh tools/install.sh", detected: false },
  cache: { key: ["versions.toml"], paths: [".venv"] },
  services: [{ name: "db", run: "sh tools/db.sh", ready: null, env: {} }],
};

test("a gate is spared unless its paths, its scripts or set-up's inputs change, or a signal names it", async () => {
  const { mirror, commit } = await scratchMirror();
  const base = await commit({ ...files, "web/old.js": "old" });
  const spared = async (change, policy = withSetup as object, signalled: string[] = []) =>
    sparedGates(mirror, spec([], policy).policy, {
      parent: base.commit,
      commit: (await commit(change, base)).commit,
      signalled,
    });

  expect(await spared({ "README.md": "" })).toEqual(["web", "api"]);
  expect(await spared({ "api/a.py": "" })).toEqual(["web"]);
  expect(await spared({ "shared/deep/a.js": "" })).toEqual([]);
  expect(await spared({ "web/old.js": null, "docs/old.js": "old" })).toEqual(["api"]);
  expect(await spared({ "README.md": "" }, withSetup, ["api"])).toEqual(["web"]);
  for (const own of [{ "tools/web.sh": "true\n" }, { "jest.web.js": "x" }, { "package.json": manifest("true") }]) {
    expect(await spared(own, { gates })).toEqual(["api"]);
  }
  for (const input of ["tools/install.sh", "deps.list", "versions.toml", "tools/db.sh", "api/uv.lock", "a/pom.xml"]) {
    expect(await spared({ [input]: "changed" }), input).toEqual([]);
  }
  const built = [
    gate("build", "make", { detected: true, paths: ["src/**"] }),
    gate("test", "make test", { detected: true, needs: ["build"] }),
  ];
  expect(await spared({ "README.md": "" }, { gates: built })).toEqual([]);
});

test("a gate runs when a submodule moves that its paths reach into", async () => {
  const { mirror, commit } = await scratchMirror();
  const base = await commit({ "README.md": "" });
  const tree = await mirror.edit(base.tree, [{ path: "vendor/lib", entry: { mode: "160000", object: sha("lib") } }]);
  const author = { name: "A", email: "a@example.test" };
  const moved = await mirror.commit({
    tree,
    parents: [base.commit],
    message: "Move",
    at: new Date(0).toISOString(),
    author,
  });
  const paths = { inside: "vendor/lib/src/**", anywhere: "**/*.c", web: "web/**" };
  const { policy } = spec([], {
    gates: Object.entries(paths).map(([name, glob]) => gate(name, "true", { paths: [glob] })),
  });

  expect(await sparedGates(mirror, policy, { parent: base.commit, commit: moved, signalled: [] })).toEqual(["web"]);
  expect(await sparedGates(mirror, policy, { parent: moved, commit: base.commit, signalled: [] })).toEqual(["web"]);
});

/** A run whose one task has been merged and gated before the base has. */
function gatedBeforeBase(testGate) {
  const origin = { kind: "carry", from: sha("from"), to: sha("to"), agent: null };
  const run = new CoreRun(spec([outline("one", { origin })], { gates: [testGate] }));
  const merged = { candidate: 1, commit: sha("one"), tree: sha("one tree") };
  run.tell({ type: "candidate.merged", data: { ...merged, bundle: round("", true).verdicts[0].output } });
  run.tell({
    type: "candidate.gated",
    data: { ...round(merged.tree, true), verdicts: [], spared: ["test"], candidate: 1 },
  });
  return run;
}

test("a spared gate waits for its parent's verdict and keeps it, red or green", () => {
  for (const passes of [true, false]) {
    const run = gatedBeforeBase(gate("test", "true", { paths: ["web/**"] }));
    expect(run.state.queue).toMatchObject([{ round: null, gating: false }]);

    run.tell({ type: "base.gated", data: round(run.state.spec.start.tree, passes) });

    expect(run.state.queue[0].round.verdicts).toMatchObject([
      { result: passes ? "passed" : "failed", inherited: true },
    ]);
    expect(run.events.filter(({ type }) => type === "gates.started")).toHaveLength(1);
  }
});

test("a runner cannot spare a gate that has no paths", () => {
  const run = gatedBeforeBase(gate("test", "true"));
  const events = run.tell({ type: "base.gated", data: round(run.state.spec.start.tree, true) });
  expect(events.map(({ type }) => type)).toContain("candidate.blamed");
});
