import { describe, expect, test } from "vitest";
import { RehearsalText } from "../../src/cli/rehearsal-text.ts";
import { idleSettings, likelyCauses } from "../../src/local/rehearsal/advice.ts";
import type { BaseResult, CommitResult } from "../../src/local/rehearsal/rehearsal.ts";
import { ending } from "../../src/local/rehearsal/steps.ts";
import type { Round } from "../../src/orchestrator/core/model/gate.ts";
import type { Policy } from "../../src/orchestrator/core/model/policy.ts";

describe("the likely cause of a failure", () => {
  const gate = { name: "test", run: "make test", timeoutMs: 1000, detected: true, report: null };
  const advise = (output: string, round: Partial<Round> = {}, step: typeof gate | null = gate) =>
    likelyCauses(
      { output, policy: { services: [] } as unknown as Policy, round: { blockedHosts: [], ...round } as Round },
      step,
    )
      .map(({ cause, remedy }) => `${cause} ${remedy}`)
      .join("\n");

  test.each([
    ["sh: 1: pnpm: not found", /^`pnpm` was not found. Install/],
    ["./ci.sh: line 4: shellcheck: command not found", /^`shellcheck` was not found/],
    ["/usr/bin/env: ‘ruby’: No such file or directory", /^`ruby` was not found/],
    ["make[1]: golint: No such file or directory", /^`golint` was not found/],
    ["bash: jq: command not found", /^`jq` was not found/],
    [
      "[divisi] The service `db` was not ready after 1 min.\nconnect ECONNREFUSED 127.0.0.1:5432",
      /^The service `db` .*`ready`.*$/,
    ],
    [
      "[divisi] The service `db` exited with status 127.\n/bin/sh: 1: initdb: not found",
      /^The service `db` .*`initdb` was not found/,
    ],
    ["Error: spawn chromium ENOENT", /^`chromium` was not found/],
    ['exec: "protoc": executable file not found in $PATH', /^`protoc` was not found/],
    ["sh: 1: ./scripts/check: not found", /^`.\/scripts\/check` was not found.*Commit it/],
    ["Error: connect ECONNREFUSED 127.0.0.1:5432", /PostgreSQL.*`services`/],
    ['connection to server on socket "/run/postgresql/.s.PGSQL.5432" failed', /PostgreSQL.*`services`/],
    ["Error 111 connecting to localhost:6379. Connection refused.", /Redis.*`services`/],
    ["Error: connect ECONNREFUSED 127.0.0.1:54321", /^$/],
    ["AssertionError: user: not found", /^$/],
    ["cat: notes.txt: No such file or directory", /^$/],
    ["make: rules.mk: No such file or directory\nmake: *** No rule to make target 'rules.mk'.", /^$/],
  ])("%s", (output, expected) => {
    expect(advise(output)).toMatch(expected);
  });

  test("a blocked host names the setting of the phase that failed", () => {
    const blockedHosts = [
      { host: "cdn.example.com", phase: "setup" as const },
      { host: "api.example.com", phase: "gates" as const },
    ];
    expect(advise("", { blockedHosts }, null)).toMatch(/^The sandbox blocked `cdn.example.com`\..*`network.setup`/);
    expect(advise("", { blockedHosts })).toMatch(/^The sandbox blocked `api.example.com`\..*`network.gates`/);
  });

  test.each([
    ["sh: 1: jest: not found", /^Nothing was installed.*`setup`.*\n`jest` was not found/],
    ["ModuleNotFoundError: No module named 'attr'", /^Nothing was installed/],
    ["expected 1 to be 2", /^$/],
  ])("a configured gate with no set-up: %s", (output, expected) => {
    expect(advise(output, {}, { ...gate, detected: false })).toMatch(expected);
  });

  test("a pin that is not met", () => {
    const unmet = { tool: "node", version: "22", source: ".nvmrc" };
    const toolchains = [
      { tool: "node", version: "20.1.0", unmet },
      { tool: "go", version: "1.22.0" },
    ];
    expect(advise("", { toolchains })).toMatch(
      /^It ran with node 20.1.0, and .nvmrc asks for 22\..*`toolchains.install`.*$/,
    );
  });
});

test.each([
  [{ gates: [{ name: "web", paths: ["web", "*.lock"] }] }, /^$/],
  [
    { gates: [{ name: "web", paths: ["wbe/**"] }] },
    /^In `gates.web.paths`, no committed file matches `wbe\/\*\*`, so hardly/,
  ],
  [{ gates: [{ name: "web", paths: ["web/**", "shard"] }] }, /matches `shard`, so a task may skip/],
  [{ gates: [{ name: "web", paths: ["gone/**"], detected: true }] }, /^$/],
  [{ setup: { detected: false }, cache: { key: ["deps.lock", "other.lock"] } }, /^$/],
  [{ setup: { detected: false }, cache: { key: ["npm-v1"] } }, /`key` matches no committed file: `npm-v1`/],
  [{ setup: { detected: true }, cache: { key: ["deps.lock"] } }, /serves only a configured set-up/],
  [{ setup: null, cache: { key: ["deps.lock"] } }, /serves only a configured set-up/],
])("settings that cannot do their job: %j", (policy, expected) => {
  const problems = idleSettings({ gates: [], ...policy } as unknown as Policy, ["web/app.js", "deps.lock"]);
  expect(problems.map(({ cause }) => cause).join("\n")).toMatch(expected);
});

test("the end of a failure's output keeps the error above a long stack trace", () => {
  const frames = Array.from({ length: 40 }, (_, index) => `    at frame${index} (Main.java)\n`).join("");

  expect(
    ending(`${"Downloading\n".repeat(50)}Error: boom\n${frames}Failed\n`)
      .split("\n")
      .slice(14),
  ).toEqual([
    "Downloading",
    "Error: boom",
    "    at frame0 (Main.java)",
    "    at frame1 (Main.java)",
    "    …",
    "Failed",
  ]);
});

describe("the report", () => {
  const step = { result: "passed" as const, durationMs: 1500, output: null, advice: [] };
  const base: BaseResult = {
    commit: "a".repeat(40),
    branch: "main",
    green: true,
    sandbox: "bubblewrap",
    setup: { ...step, name: "set-up", run: "npm ci", source: "package.json", reused: false },
    gates: [
      {
        ...step,
        name: "test",
        run: "npm test",
        source: "ci.yml",
        flaky: false,
        inherited: false,
        failedTests: [],
        tests: { passed: 12, failed: 0, skipped: 1 },
      },
    ],
    toolchains: [
      { tool: "node", version: "22.1.0" },
      { tool: "ruby", version: "3.1.2" },
    ],
    omittedSteps: [
      { source: "ci.yml", step: "npm publish", reason: "it publishes", isCheck: false },
      { source: "ci.yml (bench)", step: null, reason: "it measures speed", isCheck: false },
    ],
    blockedHosts: [],
    advice: [],
    attention: [],
  };
  const commit: CommitResult = {
    commit: "b".repeat(40),
    subject: "\x1b[2JDrop the tests of a feature that nobody has used for years",
    status: "refused",
    reason: "The test `a\n✓ b` is gone.",
    remedy: "Set `changesTests`.",
    failedStep: null,
    notes: [],
    attention: [],
    setup: null,
    gates: [],
  };

  test("through a pipe, each step and sentence is one line, and the repository's text starts none", () => {
    expect(new RehearsalText(Number.POSITIVE_INFINITY).report(base, [commit], 1)).toEqual([
      "HEAD is aaaaaaaa on main, gated in bubblewrap",
      "",
      "  STEP    RESULT  TIME   TESTS                 COMMAND   FROM",
      "✓ set-up  passed  1.5 s                        npm ci    package.json",
      "✓ test    passed  1.5 s  12 passed, 1 skipped  npm test  ci.yml",
      "",
      "Toolchains: node 22.1.0",
      "",
      "Left out of CI",
      "  • `npm publish` in ci.yml, because it publishes.",
      "  • All of ci.yml (bench), because it measures speed.",
      "",
      "Past commits, as if an agent had made each",
      "✗ bbbbbbbb  refused  Drop the tests of a feature that nobody has used for years",
      "    The test `a ✓ b` is gone.",
      "    → Set `changesTests`.",
    ]);
  });

  test.each([36, 60])("in %i columns, it fits and loses nothing", (width) => {
    const lines = new RehearsalText(width).report(base, [commit], 1);

    expect(lines.filter(({ length }) => length > width)).toEqual([]);
    const text = lines.join(" ").replace(/\s+/g, " ");
    expect(text).toMatch(/12 passed, 1 skipped (\$ npm test from ci.yml|from ci.yml \$ npm test)/);
    expect(text).toContain("Drop the tests of a feature that nobody has used for years");
  });
});
