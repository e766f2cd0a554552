import { spawnSync } from "node:child_process";
import { chmodSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { builtInAdapters } from "../../src/adapters/tools/index.ts";
import { packageRoot } from "../../src/util/package.ts";
import { scratch } from "../support/scratch.ts";

const guide = readFileSync(join(packageRoot, "docs/writing-an-adapter.md"), "utf8");
const guideFiles = Object.fromEntries(
  [...guide.matchAll(/```js\n\/\/ (\S+)\n(.*?)```/gs)].map(([, name, code]) => [name, code]),
);

/** PATH holds these tools alone, so that no agent of this machine's own is started. */
function listAgents(
  args: string[],
  server: object,
  tools: Record<string, string> = {},
  env: Record<string, string> = {},
) {
  const PATH = scratch(tools);
  for (const name of Object.keys(tools)) chmodSync(join(PATH, name), 0o755);
  const DIVISI_HOME = scratch({ ...guideFiles, "server.yml": JSON.stringify({ sandbox: "none", ...server }) });
  return spawnSync(process.execPath, [join(packageRoot, "dist/divisi.js"), "agents", ...args], {
    env: { PATH, DIVISI_HOME, HOME: scratch(), ...env },
    encoding: "utf8",
  });
}

const tools = {
  claude: '#!/bin/sh\n[ "$*$ANTHROPIC_API_KEY" = --version ] && echo "2.0.1 (Claude Code)"\n',
  codex: "#!/bin/sh\nexit 1\n",
  house: "#!/bin/sh\necho 9.9.9\n",
};
const agents = { house: { adapter: "generic", command: "house", passEnv: ["HOUSE_KEY"] } };

test("`divisi agents --json` lists every adapter and agent, with what is known of each", () => {
  const { status, stdout } = listAgents(["--json"], { agents }, tools, { ANTHROPIC_API_KEY: "dummy-key" });
  const rows = Object.fromEntries(JSON.parse(stdout).map((row: { name: string }) => [row.name, row]));

  expect(status).toBe(0);
  expect(Object.keys(rows)).toEqual(["house", ...builtInAdapters.map(({ name }) => name)]);
  expect(rows).toMatchObject({
    claude: { installed: true, usable: true, version: "2.0.1", evidence: "binary", gateway: true, dormant: false },
    codex: { installed: true, usable: false, version: null, obstacle: expect.stringContaining("CODEX_API_KEY") },
    gemini: { installed: false, usable: false, version: null },
    house: { adapter: "generic", usable: true, version: null, gateway: false, credentials: "key" },
    mock: { installed: true, usable: true },
  });
});

test("`divisi agents` says what an installed tool lacks, and what `auto` would choose", () => {
  const { stdout } = listAgents([], {}, tools, { ANTHROPIC_API_KEY: "dummy-key" });
  expect(stdout).toMatch(/^claude +usable +2\.0\.1 +binary [\d.]+ +gateway$/m);
  expect(stdout).toMatch(/^codex: It has no key/m);
  expect(stdout).toContain("`auto` chooses claude.");
  expect(stdout).not.toContain("\n\n\n");
});

test("`divisi agents` marks what is experimental, and warns of a version that is far from the tried one", () => {
  const env = { ANTHROPIC_API_KEY: "dummy-key", AMP_API_KEY: "dummy-key" };
  const { stdout } = listAgents([], {}, { ...tools, amp: "#!/bin/sh\necho 0.0.1\n" }, env);
  expect(stdout).toMatch(/^amp +usable .* experimental$/m);
  expect(stdout).toContain("`amp` is experimental: its adapter is not tested with the real tool.");
  expect(stdout).toMatch(/^`claude` is at version 2\.0\.1, far from the [\d.]+ that its adapter was tried with\.$/m);
});

test("`divisi agents` names the usable agents that would run without the operator's MCP servers", () => {
  const server = { agents, mcpServers: { docs: { command: "docs-mcp" } } };
  const { stdout } = listAgents([], server, tools, { ANTHROPIC_API_KEY: "dummy-key" });
  expect(stdout).toContain("`house` takes no MCP servers, so it runs without `docs`.");
  expect(stdout).not.toContain("`claude` takes no");
});

test("`divisi agents` claims nothing for an older program that was seen only of the newer", () => {
  const { stdout } = listAgents(["--json"], {}, { kimi: "#!/bin/sh\necho kimi, version 1.40.0\n" });
  const kimi = JSON.parse(stdout).find(({ name }: { name: string }) => name === "kimi");
  expect(kimi).toMatchObject({ version: "1.40.0", evidence: "docs", evidenceVersion: null, mcp: false, withholds: [] });
});

test("an unknown adapter is exit 2, with the known ones", () => {
  const { status, stdout } = listAgents(["--json"], { agents: { house: { adapter: "claud" } } });
  expect([status, JSON.parse(stdout).error]).toEqual([2, expect.stringMatching(/`claud`.*claude/)]);
});

test("the guide's adapter loads as a lone file", () => {
  const { stdout } = listAgents(["--json"], { plugins: ["./acme.mjs"] });
  expect(JSON.parse(stdout)).toContainEqual(
    expect.objectContaining({ name: "acme", installed: false, evidence: "docs" }),
  );
});

test("a plugin may await as it loads, and its UserError is shown like Divisi's own", () => {
  const plugin = `import { UserError } from "divisi";
    const problem = await Promise.resolve({ cause: "The licence ran out.", remedy: "Renew it." });
    export default { name: "strict", title: "Strict", evidence: "docs", invoke() {}, obstacle() { throw new UserError(problem); } };`;
  const { status, stderr } = listAgents([], { plugins: [join(scratch({ "strict.mjs": plugin }), "strict.mjs")] });
  expect([status, stderr]).toEqual([2, "The licence ran out. Renew it.\n"]);
});

function runGuideTest(files: Record<string, string>) {
  const folder = scratch(files);
  mkdirSync(join(folder, "node_modules"));
  symlinkSync(packageRoot, join(folder, "node_modules/divisi"));
  const options = { cwd: folder, env: { PATH: process.env.PATH }, encoding: "utf8" } as const;
  return spawnSync(process.execPath, ["--test-reporter=tap", "acme.test.mjs"], options).stdout;
}

test("the guide's adapter passes the guide's test", () => {
  expect(runGuideTest(guideFiles)).toMatch(/# pass 4\n# fail 0/);
});

test("the suite fails an adapter that drops its prompt, its answer and its failures", () => {
  const careless = guideFiles["acme.mjs"]
    .replace("stdin: prompt", 'stdin: ""')
    .replace('!line.startsWith("{")', "true");
  const report = runGuideTest({ ...guideFiles, "acme.mjs": careless });
  expect(report).toMatch(/# pass 1\n# fail 3/);
  expect(report).toContain("The tool did not get its prompt.");
});

test.each([
  ["mcp: true", "`mcp` is not what"],
  ["takesEffort: true", "`takesEffort` is not what"],
  ['withholds: ["shell"]', "`withholds` must be []"],
])("the suite fails an adapter that claims %s and does nothing about it", (claim, message) => {
  const boastful = guideFiles["acme.mjs"].replace("strays:", `${claim}, strays:`);
  expect(runGuideTest({ ...guideFiles, "acme.mjs": boastful })).toContain(message);
});
