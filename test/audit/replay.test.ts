import { readdirSync } from "node:fs";
import { afterEach, expect, test, vi } from "vitest";
import type { LogSource } from "../../src/audit/log.ts";
import { replay } from "../../src/audit/replay.ts";
import { lockFiles } from "../../src/orchestrator/core/lock-files.ts";
import { taskStatuses } from "../../src/orchestrator/core/model/outcomes.ts";
import { runKinds } from "../../src/orchestrator/core/model/run-kinds.ts";
import { rulesOfVersion, rulesVersion } from "../../src/orchestrator/core/versions.ts";
import { RunReader } from "../../src/orchestrator/runtime/stored-runs.ts";
import { sha256 } from "../../src/util/digest.ts";
import * as text from "../../src/util/text.ts";
import { agentReport, CoreRun, outline, round, sha, spec } from "../orchestrator/run-builder.ts";
import { fixturePath, fixtureText, parseLines, releases } from "../release/releases.ts";

vi.mock("../../src/util/text.ts", { spy: true });

const oldLogs = releases.flatMap((release) =>
  readdirSync(fixturePath(release, "logs"))
    .filter((name) => !name.endsWith(".intoto.jsonl"))
    .map((name) => ({ name, entries: () => parseLines(fixtureText(release, `logs/${name}`)) })),
);
const oldLog = (name: string) => oldLogs.find((log) => log.name === `${name}.jsonl`).entries();

const source = (entries: object[]): LogSource => ({
  name: "log",
  run: null,
  envelope: null,
  chunks: () => entries.map((entry) => Buffer.from(`${JSON.stringify({ run: "run", ...entry })}\n`)),
});

async function expectOldLogsToReplay() {
  expect(oldLogs.length).toBeGreaterThan(30);
  for (const { name, entries } of oldLogs) await expect(replay(source(entries())), name).resolves.toBeDefined();
}

/** A reader of a store that holds only these entries. */
function readerOf(entries: object[]) {
  const read = async (_: string, from = 0) => entries.slice(from).map((entry) => JSON.stringify(entry));
  return new RunReader({ events: { read } });
}

/** A sealed run of today's rules, whose one attempt changes `files` under strict ownership. */
function newRun(owned: string[], files: string[], overrides = {}) {
  const run = new CoreRun(spec([outline("a", { files: owned })], { ownership: "strict" }, overrides));
  const { commit: from, tree } = run.state.tip;
  const change = { from, to: sha("to"), tree: sha("tree"), bundle: sha256("bundle"), files };
  run.tell({ type: "base.gated", data: round(tree, true) });
  run.tell({ type: "attempt.finished", data: { ...agentReport("a.1"), change, unmetSignals: [], notices: [] } });
  run.tell({ type: "cancel.requested", data: { by: "maintainer", reason: "Cancelled." } });
  run.tell({ type: "run.sealed", data: { tree, previous: null } });
  return structuredClone(run.events);
}

const tables = [lockFiles, runKinds, taskStatuses];
const originals = tables.map((table) => ({ ...table }));

afterEach(() => {
  vi.resetAllMocks();
  for (const [index, table] of tables.entries()) {
    for (const key of Object.keys(table)) delete table[key];
    Object.assign(table, originals[index]);
  }
});

test.each([
  ["all read the same", () => "some"],
  ["never read the same twice", () => String(Math.random())],
])("old logs replay when lists, counts and amounts %s", async (_, reworded) => {
  for (const format of [text.listed, text.plural, text.formatUsd]) vi.mocked(format).mockImplementation(reworded);
  await expectOldLogsToReplay();
  for (const format of [text.listed, text.plural, text.formatUsd]) expect(format).toHaveBeenCalled();
});

test("a log replays whatever its decisions' sentences say", async () => {
  const decisions = /^(approval\.|run\.(halted|ended)|task\.|attempt\.(started|failed)|candidate\.(blamed|set-aside))/;
  const reword = (key: string, value: unknown) =>
    key === "reasons" ? [] : key === "reason" || key === "title" ? "Other words." : value;
  for (const { name, entries } of oldLogs) {
    const reworded = entries().map((it) => (decisions.test(it.type) ? JSON.parse(JSON.stringify(it, reword)) : it));
    await expect(replay(source(reworded)), name).resolves.toBeDefined();
  }
});

test.each([
  ["ownership-widens", "attempt.accepted", (data) => data.widened.push("other.txt")],
  ["protected-path", "attempt.failed", (data) => Object.assign(data.failure, { kind: "quota" })],
  ["candidate-is-set-aside", "candidate.blamed", (data) => Object.assign(data.failure, { fingerprint: "other" })],
  ["simulated-provider-outage", "wait.started", (data) => Object.assign(data, { until: "2020-01-01T00:00:00.000Z" })],
  ["race", "attempt.started", (data) => Object.assign(data.route, { effort: "max" })],
  ["cancelled", "run.ended", (data) => Object.assign(data, { status: "succeeded" })],
])("a changed decision is still caught: in %s, %s", async (name, type, change) => {
  const entries = oldLog(name);
  const index = entries.findIndex((entry) => entry.type === type);
  change(entries[index].data);
  await expect(replay(source(entries))).rejects.toThrow(`line ${index + 1}: The log has ${type}`);
});

test("a new lock file applies to new runs, and changes no recorded one", async () => {
  const before = newRun(["deno.json"], ["deno.lock"]);
  for (const manifest of Object.keys(lockFiles)) delete lockFiles[manifest];
  lockFiles["deno.json"] = ["deno.lock"];
  const after = newRun(["deno.json"], ["deno.lock"]);

  expect(before.map(({ type }) => type)).toContain("attempt.failed");
  expect(after.map(({ type }) => type)).toContain("attempt.accepted");
  for (const events of [before, after]) await replay(source(events));
  await expectOldLogsToReplay();
});

test("a change to the tables of run kinds or statuses changes no recorded run", async () => {
  const before = newRun(["a.txt"], ["a.txt"]);
  const changed = { needsApproval: "always", reusesPlan: true, allowsBrokenSetup: true, landsInOrder: true };
  for (const kind of Object.keys(runKinds)) runKinds[kind] = { ...runKinds[kind], ...changed };
  taskStatuses.landed = { ...taskStatuses.landed, delivered: false };

  expect(newRun(["a.txt"], ["a.txt"]).map(({ type }) => type)).toContain("approval.requested");
  await replay(source(before));
  await expectOldLogsToReplay();
});

test("today's rules and the table of statuses agree on what is delivered", () => {
  const delivered = Object.keys(taskStatuses).filter((status) => taskStatuses[status].delivered);
  expect(new Set(rulesOfVersion(rulesVersion).delivered)).toEqual(new Set(delivered));
});

test("a run is decided by the version that it began with", async () => {
  const failureUnder = (rules: number) =>
    newRun(["a.txt"], ["b.txt"], { rules }).find(({ type }) => type === "attempt.failed").data.failure;
  expect([failureUnder(1).code, failureUnder(2).code]).toEqual([undefined, "not-owned"]);

  const events = newRun(["a.txt"], ["b.txt"]);
  events.find(({ type }) => type === "attempt.failed").data.failure.code = "protected-path";
  await expect(replay(source(events))).rejects.toThrow("The log has attempt.failed");
});

test("a stored run of version 1 gets what that version did not record", async () => {
  const { spec } = await readerOf(oldLog("drop")).state("run");
  expect(spec).toMatchObject({
    rules: 1,
    traits: { needsApproval: "never" },
    policy: { lockFiles: { "go.mod": ["go.sum"] } },
  });
});

test("a run of a newer version is refused, from a file and from the store, whatever its shape", async () => {
  const [first] = oldLog("drop");
  const entries = [{ ...first, data: { rules: rulesVersion + 1 } }];
  const message = `The run began under version ${rulesVersion + 1} of the rules, and this Divisi has versions 1 to ${rulesVersion}. Use a newer Divisi.`;
  await expect(replay(source(entries))).rejects.toThrow(`line 1: ${message}`);
  await expect(readerOf(entries).state("run")).rejects.toThrow(message);
});
