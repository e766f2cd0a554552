import { expect, test } from "vitest";
import { loadOperatorSettings } from "../../src/config/operator.ts";
import { type PolicySources, resolvePolicy } from "../../src/config/policy.ts";
import { parseRepositorySettings } from "../../src/config/repository.ts";
import { Policy } from "../../src/orchestrator/core/model/policy.ts";
import { protectedBy } from "../../src/orchestrator/core/ownership.ts";
import { pathMatcher } from "../../src/util/path-matcher.ts";
import { scratch } from "../support/scratch.ts";
import { context } from "./support.ts";

const detected = {
  setup: { run: "npm ci", detected: true },
  gates: [{ name: "test", run: "npm test", timeoutMs: 1, detected: true, report: null }],
};

function policyOf(repository: string, server = "", rest: Partial<PolicySources> = {}) {
  return resolvePolicy({
    settings: parseRepositorySettings("divisi.yml", repository),
    grants: loadOperatorSettings({ env: { DIVISI_HOME: scratch({ "server.yml": server }) } }).grants("acme/web"),
    detected,
    toolchains: [],
    command: {},
    environmentAgent: undefined,
    autoAgent: "claude",
    agentName(name, where) {
      const found = context.findAgent(name);
      if (!found) throw new Error(`${where}: ${name}`);
      return found;
    },
    ...rest,
  });
}

test("`review` is laid over the operator's key by key, and `when` may stand alone", () => {
  const { review, routing } = policyOf("review: always", "defaults: { review: { agent: codex, repairs: 2 } }");
  expect([review, routing.reviewer]).toEqual([{ when: "always", repairs: 2, isSet: true }, { agent: "codex" }]);
  expect(policyOf("").review).toEqual({ when: "auto", repairs: 1, isSet: false });
  expect(() => policyOf("review: codex")).toThrow(/auto.*always.*never/);
});

test("with no settings, the defaults and detected gates apply, and survive a round trip through the log", () => {
  const policy = policyOf("");
  expect(policy).toMatchObject({
    ...detected,
    parallel: 4,
    attempts: 3,
    approval: "auto",
    budgetUsd: null,
    autoFix: 0,
  });
  expect(Policy.parse(JSON.parse(JSON.stringify(policy)))).toStrictEqual(policy);
});

test.each([
  ["setup: make", "", { setup: { run: "make", detected: false }, gates: detected.gates }],
  ["setup: ''", "", { setup: null, gates: detected.gates }],
  ["gates: {}", "", { setup: null, gates: [] }],
  ["", "defaults: {gates: {all: make}}", { setup: null, gates: [{ run: "make" }] }],
  ["attempts: 5", "defaults: {attempts: 1, autoFix: 2}", { attempts: 5, autoFix: 2 }],
  ["parallel: 9\nbudgetUsd: 99", "limits: {parallel: 2, budgetUsd: 25}", { parallel: 2, budgetUsd: 25 }],
])("%j under %j", (repository, server, expected) => {
  expect(policyOf(repository, server)).toMatchObject(expected);
});

test.each([
  [0, 0],
  [20, 20],
  [90, 25],
])("--budget %d replaces the repository's, within the operator's limit", (budgetUsd, expected) => {
  expect(policyOf("budgetUsd: 10", "limits: {budgetUsd: 25}", { command: { budgetUsd } }).budgetUsd).toBe(expected);
});

test("a repository cannot unprotect a path", () => {
  const isProtected = protectedBy(policyOf("protect: db/", "defaults: {protect: infra/}").protect);
  const held = [".github/workflows/ci.yml", "docs/CODEOWNERS", ".claude/settings.json", ".mcp.json", "infra/a", "db/a"];
  expect([...held, "AGENTS.md", "CLAUDE.md", "src/a.ts"].filter(isProtected)).toEqual(held);
});

test("the usual test files are known", () => {
  const tests = [
    "a.test.ts",
    "src/__tests__/a.js",
    "pkg/test_a.py",
    "a_test.go",
    "tests/a.rs",
    "spec/a_spec.rb",
    "src/test/java/A.java",
  ];
  expect([...tests, "src/latest.ts", "contest.py"].filter(pathMatcher(policyOf("").tests))).toEqual(tests);
});

test("routing has the registry's names, and no model passes to another agent", () => {
  const { routing } = policyOf(
    "agent: Open_Hands\nplanner: {effort: low}\nroles: {qa: CODEX}",
    "defaults: {agent: claude, model: opus, planner: codex, roles: {qa: {agent: claude, model: haiku, prompt: Test.}}}",
  );
  expect(routing.repository).toEqual({ agent: "open-hands" });
  expect(routing.operator).toEqual({ agent: "claude", model: "opus" });
  expect(routing.planner).toEqual({ agent: "codex", effort: "low" });
  expect(routing.roles).toEqual({ qa: { agent: "codex", prompt: "Test." } });
});

test("an unknown agent is traced to its key", () => {
  expect(() => policyOf("fallback: [clod]")).toThrow("`fallback` in the repository's settings: clod");
});

test("each tool has one pin: from the settings, or else the first that was found", () => {
  const toolchains = [
    { tool: "nodejs", version: "22", source: ".tool-versions" },
    { tool: "python", version: "3.12", source: ".python-version" },
    { tool: "node", version: "20", source: ".github/workflows/ci.yml" },
  ];
  expect(policyOf("toolchains: { Python: 3.10 }", "", { toolchains }).toolchains).toEqual([
    { tool: "python", version: "3.10", source: ".github/divisi.yml" },
    { tool: "node", version: "22", source: ".tool-versions" },
  ]);
});

test("a project keeps its own pin unless the tool is configured, and a floor always holds", () => {
  const toolchains = [
    { tool: "node", version: "22", source: "api/.nvmrc", project: "api/" },
    { tool: "node", version: "20", source: "web/.nvmrc", project: "web/" },
    { tool: "node", version: "18", source: "web/package.json", project: "web/" },
    { tool: "go", version: ">=1.24", source: "go.mod", isFloor: true },
    { tool: "node", version: "24", source: "ci.yml" },
    { tool: "go", version: "stable", source: "ci.yml" },
  ];
  const versions = (settings: string) =>
    policyOf(settings, "", { toolchains }).toolchains.map(({ version }) => version);
  expect(versions("")).toEqual(["22", "20", ">=1.24", "stable"]);
  expect(versions("toolchains: { node: 16, go: 1.25 }")).toEqual(["16", "1.25", ">=1.24"]);
});
