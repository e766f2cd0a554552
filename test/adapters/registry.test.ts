import { chmodSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { modelAccess } from "../../src/adapters/access.ts";
import { callCost } from "../../src/adapters/prices.ts";
import { loadAgents } from "../../src/adapters/registry.ts";
import type { AgentSettings } from "../../src/config/settings.ts";
import { scratch } from "../support/scratch.ts";

function load(
  agents: Record<string, AgentSettings>,
  env: Record<string, string> = {},
  plugins: string[] = [],
  home = "/",
) {
  return loadAgents({ agents, env: { PATH: "", HOME: scratch(), ...env }, plugins, home });
}

function toolsNamed(...names: string[]) {
  const folder = scratch(Object.fromEntries(names.map((name) => [name, "#!/bin/sh\n"])));
  for (const name of names) chmodSync(join(folder, name), 0o755);
  return folder;
}

describe("names", () => {
  test("case, aliases, and - against _ make no difference", async () => {
    const agents = await load({ my_house: { adapter: "Generic", command: "house" }, charm: { model: "small" } });
    expect(agents.find("My-House")?.name).toBe("my_house");
    expect(agents.find("CRUSH")).toBe(agents.find("charm"));
    expect(agents.find("charm")).toMatchObject({ name: "crush", configured: { settings: { model: "small" } } });
  });

  test.each(["claud", "", "constructor", "__proto__"])("%j is no agent", async (name) => {
    expect((await load({})).find(name)).toBeNull();
  });

  test("an operator's agent may take a built-in name", async () => {
    const agents = await load({ claude: { adapter: "generic", command: "wrapper" } });
    expect(agents.find("claude")?.adapter.name).toBe("generic");
    expect(agents.names().filter((name) => name === "claude")).toHaveLength(1);
  });
});

describe("what is usable", () => {
  test("needs the tool and its key, and says which is missing", async () => {
    const agents = await load(
      {},
      { PATH: toolsNamed("claude", "gemini"), GEMINI_API_KEY: "dummy", CODEX_API_KEY: "dummy" },
    );
    expect(agents.find("gemini")?.obstacle()).toBeNull();
    expect(agents.find("claude")?.obstacle()).toMatch(
      /Set ANTHROPIC_API_KEY or ANTHROPIC_AUTH_TOKEN, or `agents.claude.login: true`/,
    );
    expect(agents.find("codex")?.obstacle()).toMatch(/not on PATH.*npm i -g @openai\/codex/);
  });

  test.each<[AgentSettings, RegExp | null]>([
    [{ args: ["--provider", "claude-acp"] }, /`claude-acp` signs in with a person's subscription.*`agents.goose.args`/],
    [{ args: ["--provider=chatgpt_codex"] }, /`chatgpt_codex`/],
    [{ model: "github_copilot/some-model" }, /`github_copilot`.*`agents.goose.model`/],
    [{ passEnv: ["GOOSE_PROVIDER"] }, /`gemini-cli`.*`agents.goose.passEnv`/],
    [{ model: "openai/codex", args: ["--name", "codex"] }, null],
  ])("goose takes no provider that uses a subscription: %j", async (goose, expected) => {
    const env = { PATH: toolsNamed("goose"), OPENAI_API_KEY: "dummy", GOOSE_PROVIDER: "gemini-cli" };
    expect((await load({ goose }, env)).find("goose")?.obstacle()).toEqual(expected && expect.stringMatching(expected));
  });

  test("on a bare machine `auto` has nothing to choose", async () => {
    const agents = await load({});
    expect(agents.usable().map(({ name }) => name)).toContain("mock");
    expect(agents.auto()).toBeNull();
  });

  test("`auto` takes `local` last, even when the operator lists it first", async () => {
    const baseUrl = "http://127.0.0.1:1/v1";
    expect((await load({ local: { baseUrl } })).auto()?.name).toBe("local");
    expect((await load({ local: { baseUrl }, tabby: { baseUrl } })).auto()?.name).toBe("tabby");
  });

  test("the operator's own agents come first", async () => {
    const env = { PATH: toolsNamed("claude", "house"), ANTHROPIC_API_KEY: "dummy" };
    const agents = await load({ mock: {}, house: { adapter: "generic", command: "house" } }, env);
    expect(
      agents
        .usable()
        .map(({ name }) => name)
        .slice(0, 2),
    ).toEqual(["house", "claude"]);
  });

  test("`auto` prefers a proven adapter, unless the operator set the experimental one up", async () => {
    const env = { PATH: toolsNamed("amp", "aichat"), AMP_API_KEY: "dummy", OPENAI_API_KEY: "dummy" };
    expect((await load({}, env)).auto(["amp", "aichat"])?.name).toBe("aichat");
    expect((await load({}, env)).auto(["amp"])?.name).toBe("amp");
    expect((await load({ amp: {} }, env)).auto()?.name).toBe("amp");
  });

  test.each(["local", "llama-cpp"])(
    "`auto` prefers `%s` to an experimental tool that is merely there",
    async (name) => {
      const env = { PATH: toolsNamed("amp"), AMP_API_KEY: "dummy" };
      expect((await load({ [name]: { baseUrl: "http://127.0.0.1:1/v1" } }, env)).auto()?.name).toBe(name);
    },
  );

  test("a login counts only when the operator allows it and it is there", async () => {
    const env = { PATH: toolsNamed("claude", "codex"), HOME: scratch({ ".codex/auth.json": "{}" }) };
    expect((await load({}, env)).find("codex")?.obstacle()).toMatch(/no key/);
    const agents = await load({ codex: { login: true }, claude: { login: true } }, env);
    expect(agents.find("codex")?.obstacle()).toBeNull();
    expect(agents.find("claude")?.obstacle()).toMatch(/Log in with the tool itself/);
  });
});

test.each<[Record<string, AgentSettings>, RegExp]>([
  [{ house: { command: "house" } }, /`agents.house`.*has no `adapter`.*`adapter: generic`/],
  [{ house: { adapter: "claud" } }, /`claud`, which is no adapter.*Did you mean `claude`/],
  [{ cluade: {} }, /`agents.cluade`.*Did you mean `claude`/],
  [{ house: { adapter: "generic" } }, /has no `command`/],
  [{ house: { adapter: "generic", command: "x", model: "big" } }, /cannot choose a model.*`modelFlag`/],
  [{ house: { adapter: "generic", command: "x", login: true } }, /`agents.house.login`.*no login/],
  [{ claude: { promptFlag: "-p" } }, /`agents.claude.promptFlag`/],
  [{ local: { args: ["--fast"] } }, /`agents.local.args`.*runs no tool/],
  [{ iac: { models: { haiku: "small" } } }, /`agents.iac.models`.*cannot choose a model/],
  [{ pi: { keyEnv: "WORK_KEY", model: "house" } }, /`agents.pi.keyEnv`.*wrong one.*`anthropic\/NAME`/],
  [{ claude: { apply: true } }, /nothing to apply/],
  [{ claude: { options: { fast: true } } }, /`agents.claude.options`/],
  [{ crush: {}, charm: {} }, /`crush` twice/],
])("%j is refused", async (agents, message) => {
  await expect(load(agents)).rejects.toMatchObject({ name: "UserError", message: expect.stringMatching(message) });
});

describe("models and providers", () => {
  const keys = {
    ANTHROPIC_API_KEY: "a",
    OPENAI_API_KEY: "o",
    GEMINI_API_KEY: "g",
    FACTORY_API_KEY: "f",
    ROUTER_KEY: "r",
    ANTHROPIC_MODEL: "house",
    ANTHROPIC_DEFAULT_HAIKU_MODEL: "house-small",
  };
  const own = "https://llm.example.com";

  test.each<[string, AgentSettings, string | null, [string | null, string, string]]>([
    ["claude", {}, null, ["claude-opus-5-5", "https://api.anthropic.com", "a"]],
    ["claude", { model: "sonnet", baseUrl: `${own}/v1/` }, null, ["claude-sonnet-5-5", own, "a"]],
    ["claude", { baseUrl: own, passEnv: ["ANTHROPIC_MODEL"] }, null, ["house", own, "a"]],
    ["claude", { baseUrl: own, passEnv: ["ANTHROPIC_DEFAULT_HAIKU_MODEL"] }, "haiku", ["house-small", own, "a"]],
    ["codex", { baseUrl: own }, "opus", ["gpt-6-astra", `${own}/v1`, "o"]],
    ["codex", { model: "opus", models: { haiku: "small" } }, "haiku", ["small", "https://api.openai.com/v1", "o"]],
    ["codex", {}, "constructor", ["constructor", "https://api.openai.com/v1", "o"]],
    ["pi", {}, null, ["claude-sonnet-4-6", "https://api.anthropic.com", "a"]],
    ["pi", {}, "openai/some-model", ["some-model", "https://api.openai.com/v1", "o"]],
    // A plan's model cannot send another provider's key to the operator's address.
    ["pi", { baseUrl: own }, "openai/some-model", ["openai/some-model", own, "a"]],
    ["pi", { baseUrl: own, model: "openai/house" }, "other", ["other", `${own}/v1`, "o"]],
    ["qwen", { baseUrl: `${own}/api/v1`, keyEnv: "ROUTER_KEY" }, "qwen/big", ["qwen/big", `${own}/api/v1`, "r"]],
    ["pi", { keyEnv: "ROUTER_KEY", model: "openai/house" }, null, ["house", "https://api.openai.com/v1", "r"]],
    ["aider", {}, "google/big", ["big", "https://generativelanguage.googleapis.com", "g"]],
    ["droid", {}, null, [null, "https://api.factory.ai", "f"]],
    ["droid", { baseUrl: own }, "house", ["house", `${own}/v1`, "o"]],
  ])("%s with %j, asked for %s", async (name, settings, requested, expected) => {
    const agent = (await load({ [name]: settings }, keys)).find(name);
    const access = agent && modelAccess(agent.adapter, agent.configured, requested);
    expect([access?.model, access?.url, access?.key?.value]).toEqual(expected);
  });

  test.each([
    [{ ANTHROPIC_AUTH_TOKEN: "t" }, "anthropic"],
    [{ ANTHROPIC_AUTH_TOKEN: "t", OPENAI_API_KEY: "o" }, "openai"],
  ])("with %j, a tool that takes any provider gets %s", async (env, expected) => {
    const { adapter, configured } = (await load({}, env)).find("pi");
    expect(modelAccess(adapter, configured, null).provider?.name).toBe(expected);
  });

  test.each([
    ["claude", "sonnet", "sonnet", true],
    ["gemini", null, "pro", true],
    ["gemini", "sonnet", "flash", true],
    ["claude", "opus", "sonnet", false],
    ["codex", "sonnet", "sonnet", false],
  ])("%s, asked for %s, pays the operator's price of `%s`: %s", async (name, requested, key, applies) => {
    const { adapter, configured } = (await load({}, keys)).find(name);
    const access = modelAccess(adapter, configured, requested);
    const call = { model: access.model, tokens: { input: 1e6, cachedInput: 0, output: 0 } };
    expect(callCost(call, access, { [key]: { input: 777, output: 0 } }) === 777).toBe(applies);
  });
});

describe("plugins", () => {
  const source = (name: string) =>
    `{ name: "${name}", title: "Acme", evidence: "docs", command: "acme", invoke: () => ({ args: [] }) }`;

  test("load from a file, and from a package in the home", async () => {
    const home = scratch({
      "own.mjs": `export default [${source("one")}, ${source("two")}];`,
      "node_modules/divisi-acme/package.json": '{ "type": "module", "exports": { ".": { "import": "./main.js" } } }',
      "node_modules/divisi-acme/main.js": `export default ${source("acme")};`,
    });
    const agents = await load({ fast: { adapter: "acme" } }, {}, [join(home, "own.mjs"), "divisi-acme"], home);
    expect(agents.names()).toEqual(expect.arrayContaining(["one", "two", "acme", "fast"]));
  });

  test.each([
    ["export default {", /could not be loaded/],
    ["export const acme = {};", /exports no adapter/],
    ['export default { name: "acme", title: "Acme", evidence: "docs" };', /default.invoke/],
    [`export default ${source("Claude")};`, /Two adapters are named/],
  ])("%s is refused", async (content, message) => {
    const plugin = join(scratch({ "plugin.mjs": content }), "plugin.mjs");
    await expect(load({}, {}, [plugin])).rejects.toMatchObject({
      name: "UserError",
      message: expect.stringMatching(message),
    });
  });
});

test.each([
  ["aider", "GEMINI_API_KEY", true],
  ["aider", "OPENAI_API_KEY", false],
  ["gptme", "ANTHROPIC_API_KEY", false],
  ["droid", "FACTORY_API_KEY", true],
  ["gptme", "OPENAI_API_KEY", false],
])("a `baseUrl` that %s would ignore with %s is refused: %s", async (name, key, isRefused) => {
  const agents = await load({ [name]: { baseUrl: "https://llm.example.com" } }, { PATH: toolsNamed(name), [key]: "k" });
  expect(agents.find(name)?.obstacle()).toEqual(isRefused ? expect.stringContaining(`agents.${name}.baseUrl`) : null);
});

test.each([
  ["codex", "gpt-6-luna"],
  ["opencode", "gpt-6-luna"],
  ["cline", "gpt-5.2"],
  ["openai", "gpt-6-luna"],
])("for %s, `haiku` is %s, which can call tools in the API that it speaks", async (name, model) => {
  const agent = (await load({}, { OPENAI_API_KEY: "k" })).find(name);
  expect(agent && modelAccess(agent.adapter, agent.configured, "haiku").model).toBe(model);
});

test.each([
  [{ baseUrl: "https://api.openai.com/v1/" }, {}, true, "gpt-6.1-sol"],
  [{ provider: "azure" }, {}, true, "gpt-6.1-sol"],
  [{ provider: "together", model: "acme/coder" }, {}, undefined, "acme/coder"],
  [{ options: { api: "chat" } }, {}, undefined, "gpt-5.2"],
  [{ baseUrl: "https://llm.example.com" }, {}, undefined, "gpt-5.2"],
  [{}, { OPENAI_BASE_URL: "https://llm.example.com" }, undefined, "gpt-5.2"],
])("`openai` with %j and %j speaks the Responses API: %s", async (settings, env, speaks, model) => {
  const agent = (await load({ openai: settings }, { OPENAI_API_KEY: "k", ...env })).find("openai");
  const access = agent && modelAccess(agent.adapter, agent.configured, null);
  expect([access?.provider?.needsResponsesApi, access?.model]).toEqual([speaks, model]);
});
