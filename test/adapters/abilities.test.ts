import { describe, expect, onTestFinished, test } from "vitest";
import { promptWithSkills } from "../../src/adapters/customizations.ts";
import type { Call } from "../../src/adapters/invocation.ts";
import { openai } from "../../src/adapters/providers.ts";
import { opencode } from "../../src/adapters/tools/opencode.ts";
import { type HarnessOptions, openHarness } from "../../src/conformance/harness.ts";
import { type Adapter, defineAdapter } from "../../src/index.ts";
import type { Assignment } from "../../src/runner/agent/assignment.ts";
import { startHttpServer } from "../support/http-server.ts";
import { localProject } from "../support/local.ts";
import { scratch } from "../support/scratch.ts";

/** Runs a shell script as a tool that takes everything, and tells what its adapter was given. */
async function attempt(
  options: HarnessOptions,
  assignment: Partial<Assignment> = {},
  { script = "true", ...claims }: Partial<Adapter> & { script?: string } = {},
) {
  const calls: Call[] = [];
  const acme = defineAdapter<unknown>({
    name: "acme",
    title: "Acme",
    evidence: "docs",
    command: "sh",
    versionArgs: null,
    mcp: true,
    web: true,
    withholds: ["read", "search", "edit", "shell"],
    customizations: { skills: [".acme/skills"], subagents: [".acme/agents"] },
    invoke(call) {
      calls.push(call);
      return { args: ["-c", script], env: { SKILLS: `${call.folders.tmp}/${call.customizations?.folder}/skills` } };
    },
    ...claims,
  });
  const harness = await openHarness({ ...options, adapters: [acme], env: { PATH: "/usr/bin:/bin", ...options.env } });
  onTestFinished(async () => harness[Symbol.asyncDispose]());
  let log = "";
  const { result, card } = await harness.run("acme", { ...assignment, onOutput: (text) => (log += text) });
  return { call: calls[0], answer: result.answer, reach: card?.reach, omissions: card?.omissions, log };
}

test("a run and its status say once what its agents ran without", async () => {
  const plugin = `export default {
    name: "acme", title: "Acme", evidence: "binary", command: "sh", versionArgs: null, mcp: true, web: true,
    customizations: { skills: [".acme/skills"], subagents: [] },
    invoke: () => ({ args: ["-c", "echo done > $DIVISI_TASK_ID.txt"] }),
  };`;
  const project = localProject({
    server: { plugins: [`${scratch({ "acme.mjs": plugin })}/acme.mjs`], limits: { web: false } },
    env: { PATH: "/usr/bin:/bin" },
    settings: {
      gates: { test: "true" },
      roles: { research: { tools: ["read", "search", "edit", "web"], mcpServers: ["docs"] } },
    },
    files: { ".acme/skills/release/SKILL.md": "No front matter." },
  });
  const run = await project.runPlan([
    { id: "one", agent: "acme", files: ["one.txt"], role: "research" },
    { id: "two", agent: "acme", files: ["two.txt"] },
  ]);
  const status = await project.divisi("status", run.run);

  expect(run.statuses, run.stderr).toEqual({ one: "landed", two: "landed" });
  for (const sentence of ["`limits.web` keeps", "`docs` is left out", "from `shell`", "SKILL.md` is left out"]) {
    expect(run.stderr).toContain(sentence);
    expect(status.stdout.split(sentence), status.stdout).toHaveLength(2);
  }
});

describe("the web", () => {
  test("is off unless the role lists it, and the card says when it is on", async () => {
    const [usual, allowed] = [await attempt({}), await attempt({}, { tools: ["read", "web"] })];
    expect([usual.call?.web, usual.reach?.web]).toEqual([false, undefined]);
    expect(allowed).toMatchObject({ call: { web: true, tools: ["read"] }, reach: { web: true }, log: "" });
  });

  test("stays off if the operator says so", async () => {
    const { call, log } = await attempt({ settings: { limits: { web: false } } }, { tools: ["web"] });
    expect(call?.web).toBe(false);
    expect(log).toContain("`limits.web` keeps a role that lists `web` from the web");
  });

  test("the log says once that calls went on without the provider's tools", async () => {
    const provider = await startHttpServer((response) => response.end("{}"));
    const post = `const [url, key, body] = process.argv.slice(1);
      for (const _ of [1, 2]) fetch(url + "/responses", { method: "POST", headers: { authorization: key }, body });`;
    const notesFor = async (...types: string[]) => {
      const body = JSON.stringify({ model: "m", tools: types.map((type) => ({ type })) });
      const { log } = await attempt(
        { settings: { agents: { acme: { baseUrl: provider.url } } }, env: { OPENAI_API_KEY: "dummy-key" } },
        {},
        {
          command: process.execPath,
          providers: [openai],
          invoke: ({ endpoint }) => ({ args: ["-e", post, `${endpoint?.url}`, `Bearer ${endpoint?.key}`, body] }),
        },
      );
      return log.match(/Without `web`, the tools that the provider runs/g)?.length ?? 0;
    };

    expect([await notesFor("apply_patch"), await notesFor("apply_patch", "code_interpreter")]).toEqual([0, 1]);
    expect(provider.requests).toHaveLength(4);
  });

  test.each([
    ["a plan or a repository", {}, { model: "large:online" }, "400"],
    ["the operator", { model: "large:online" }, {}, "200"],
    ["the operator's alias", { models: { opus: "large:online" } }, { model: "opus" }, "200"],
  ])("a model that always searches, named by %s: %j %j gets %s", async (_, own, assignment, status) => {
    const provider = await startHttpServer((response) => response.end("{}"));
    const post = `const [url, key, model] = process.argv.slice(1);
      fetch(url + "/responses", { method: "POST", headers: { authorization: key }, body: JSON.stringify({ model }) })
        .then(({ status }) => console.log(String(status)))`;
    const { answer } = await attempt(
      { settings: { agents: { acme: { baseUrl: provider.url, ...own } } }, env: { OPENAI_API_KEY: "dummy-key" } },
      assignment,
      {
        providers: [openai],
        invoke: ({ endpoint, model }) => ({
          command: process.execPath,
          args: ["-e", post, `${endpoint?.url}`, `${endpoint?.key}`, `${model}`],
        }),
      },
    );
    expect(answer).toBe(status);
  });

  test("is named in the log when the tool has no switch for it", async () => {
    expect((await attempt({}, { tools: ["web"] }, { web: false })).log).toContain("`acme` has no switch for `web`");
  });
});

describe("MCP servers", () => {
  const local = { command: "true" };
  const settings = {
    mcpServers: { docs: local, search: local, billing: local },
    repos: { "other/repository": { mcpServers: ["billing"] } },
  };

  test("a role narrows the repository's, and cannot add another's", async () => {
    const narrowed = await attempt({ settings }, { mcpServers: ["docs", "billing"] });
    expect((await attempt({ settings })).reach?.mcpServers).toEqual(["docs", "search"]);
    expect(narrowed.reach?.mcpServers).toEqual(["docs"]);
    expect(narrowed.log).toContain("`billing` is left out, since the operator gives this repository none of that name");
  });

  const overHttp = { mcpServers: { docs: { url: "https://mcp.example.com", headers: { "X-Key": `\${DOCS_KEY}` } } } };

  test("the tool learns neither the address nor the secret of one on HTTP", async () => {
    const { call } = await attempt({ settings: overHttp, env: { DOCS_KEY: "dummy-key-of-docs" } });
    expect(Object.keys(call?.mcpServers ?? {})).toEqual(["docs"]);
    expect(JSON.stringify(call)).not.toMatch(/dummy-key-of-docs|example\.com/);
  });

  test("a secret that is written in the address is masked in replies", async () => {
    const server = await startHttpServer((response, { url, headers }) => {
      const login = atob(String(headers.authorization).replace("Basic ", ""));
      response.end(`${login} ${url} ${decodeURIComponent(url)}`);
    });
    const url = `${server.url.replace("//", "//divisi:dummy%40password@")}/?team=engineering&apiKey=dummy%2fkey+0123`;
    const post = `const [url, token] = process.argv.slice(1);
      fetch(url, { method: "POST", headers: { authorization: "Bearer " + token } })
        .then(async (reply) => console.log(await reply.text()))`;
    const { answer } = await attempt(
      { settings: { mcpServers: { docs: { url } } } },
      {},
      {
        invoke: ({ mcpServers: { docs } }) => ({
          command: process.execPath,
          args: ["-e", post, `${docs?.args.at(-1)}`, `${docs?.env.DIVISI_MCP_TOKEN}`],
        }),
      },
    );
    expect(answer).toBe("divisi:[masked] /?team=engineering&apiKey=[masked] /?team=engineering&apiKey=[masked]");
  });

  test("one whose variable is not set is left out", async () => {
    const { reach, log } = await attempt({ settings: overHttp });
    expect(reach?.mcpServers).toEqual([]);
    expect(log).toContain("lack a value. Set DOCS_KEY.");
  });
});

describe("skills and subagents", () => {
  const file = (body: string, more = "") => `---\ndescription: Use when: asked\n${more}---\n${body}`;
  const hooks = "hooks: { Stop: [{ hooks: [{ type: command, command: 'true' }] }] }\n";

  test("come from the base commit, with their other files and without their hooks", async () => {
    const filesOf = (text: string) => ({
      ".acme/agents/auditor.md": file(text, `${hooks}tools: Read\npermissionMode: bypassPermissions\n`),
      ".acme/skills/release/SKILL.md": file(`${text}\n`, `${hooks}allowed-tools: Bash\n`),
      ".acme/skills/release/notes/steps.txt": `${text} steps`,
    });
    const { call, answer } = await attempt(
      { baseFiles: filesOf("Base"), files: { ...filesOf("Branch"), ".acme/agents/added.md": file("Added") } },
      {},
      { script: "cd $SKILLS/release && cat SKILL.md notes/steps.txt" },
    );
    expect(call?.customizations?.subagents).toEqual([
      { name: "auditor", description: "Use when: asked", prompt: "Base", tools: "Read" },
    ]);
    expect(answer).toBe('---\nname: release\ndescription: "Use when: asked"\n---\nBase\nBase steps');
  });

  test("a prompt lists a skill that is only for people to ask for when it is asked for", () => {
    const skills = [{ name: "release", description: "Ships it.", isManual: true }];
    const call = { folders: { tmp: "/tmp" }, customizations: { folder: "repository", skills, subagents: [] } };
    expect(promptWithSkills({ ...call, prompt: "Fix the release." })).toBe("Fix the release.");
    expect(promptWithSkills({ ...call, prompt: "Use $release." })).toContain("- release: Ships it.");
  });

  test("a link is followed within the commit, and nowhere else", async () => {
    const { answer, omissions } = await attempt(
      {
        files: { "shared/release/SKILL.md": file("Steps") },
        links: { ".acme/skills": "../shared", "shared/release/out": "../../../outside", "shared/release/loop": "loop" },
      },
      {},
      { script: "cd $SKILLS && find . ! -type d" },
    );
    expect(answer).toBe("./release/SKILL.md");
    expect(omissions).toEqual(
      ["loop", "out"].map((name) => expect.stringMatching(`^\`shared/release/${name}\` is left out.*A link must lead`)),
    );
  });

  test.each([{ ".acme": "shared" }, { ".acme": "./other/", other: "shared" }])(
    "a link above them is followed: %j",
    async (links) => {
      const files = { "shared/skills/release/SKILL.md": file("Steps"), "shared/agents/auditor.md": file("Audit") };
      const { call, log } = await attempt({ files, links });
      expect(call?.customizations).toMatchObject({ skills: [{ name: "release" }], subagents: [{ name: "auditor" }] });
      expect(log).toBe("");
    },
  );

  test.each(["../dotfiles", "/shared"])("a link above them to %s is named", async (target) => {
    const { call, omissions } = await attempt({
      files: { "shared/skills/release/SKILL.md": file("Steps") },
      links: { ".acme": target },
    });
    expect(call?.customizations).toBeUndefined();
    expect(omissions).toEqual([expect.stringContaining("`.acme` is left out. A link must lead")]);
  });

  test("links back to their own folder are passed over", async () => {
    const links = Object.fromEntries(Array.from({ length: 50 }, (_, index) => [`.acme/skills/${index}`, "../skills"]));
    const { call, log } = await attempt({ files: { ".acme/skills/release/SKILL.md": file("Steps") }, links });
    expect([call?.customizations?.skills, log]).toMatchObject([[{ name: "release" }], ""]);
  });

  test("links that multiply a folder are followed only so far", async () => {
    const each = (count: number, entry: (index: number) => string[]) =>
      Object.fromEntries(Array.from({ length: count }, (_, index) => entry(index)));
    const { omissions } = await attempt({
      files: each(200, (index) => [`large/${index}.txt`, "Text"]),
      links: each(102, (index) => [`.acme/skills/${index}`, "../../large"]),
    });
    expect(omissions).toEqual([expect.stringContaining("None is followed after 1000 links or 20000 files.")]);
  });

  test("a repository that is itself a skill can link to its root", async () => {
    const { call, log } = await attempt({
      files: { "SKILL.md": file("Steps") },
      links: { ".acme/skills/whole": "../.." },
    });
    expect([call?.customizations?.skills, log]).toMatchObject([[{ name: "whole" }], ""]);
  });

  test("a file's name cannot add a line to the status", async () => {
    const { omissions } = await attempt({ files: { ".acme/agents/a\nNote: fine.md": "Bare." } });
    expect(omissions).toEqual([expect.stringContaining("`.acme/agents/a Note: fine.md` is left out")]);
  });

  test.each([
    ["tools: { write: false, edit: true }", { edit: "deny" }],
    ["permission: { edit: deny, write: allow }", { edit: "deny" }],
    ["permission: { bash: Deny, read: ask }", { bash: "deny", read: "allow" }],
    ["permission: { edit: { '*': deny }, write: allow }", { edit: { "*": "deny" } }],
    ["permission: deny", { "*": "deny" }],
    ["permission: { webfetch: allow, '*': allow }", { "*": "allow" }],
    ["tools: { bash: true }\npermission: { '*': allow, bash: deny }", { "*": "allow", bash: "deny" }],
  ])("an OpenCode subagent with %j has the rules %j, and then the role's", async (limits, rules) => {
    const { call } = await attempt({ files: { ".acme/agents/auditor.md": file("Audit", `${limits}\n`) } });
    const { agent } = JSON.parse(`${opencode.invoke(call as Call).env?.OPENCODE_CONFIG_CONTENT}`);
    expect(Object.entries(agent.auditor.permission)).toEqual(
      Object.entries({ ...rules, webfetch: "deny", websearch: "deny" }),
    );
  });

  test("a file that is not meant as a subagent is passed over without a word", async () => {
    const { call, log } = await attempt({
      files: {
        ".acme/agents/README.md": "What these are for.",
        ".acme/agents/off.md": file("Audit", "disable: true\n"),
        ".acme/agents/lead.md": file("Lead", "mode: primary\n"),
      },
    });
    expect([call?.customizations, log]).toEqual([undefined, ""]);
  });

  test("the card names ten that are left out, and the log all", async () => {
    const files = Object.fromEntries(Array.from({ length: 12 }, (_, index) => [`.acme/agents/${index}.md`, "Bare."]));
    const { omissions, log } = await attempt({ files });
    expect(omissions?.slice(10)).toEqual(["The attempt's log names 2 more that the agent runs without."]);
    expect(log.match(/is left out/g)).toHaveLength(12);
  });

  test("one that cannot be used is named in the log, and the rest are kept", async () => {
    const { call, log } = await attempt({
      files: {
        ".acme/agents/bare.md": "No front matter.",
        ".acme/skills/odd/SKILL.md": file("Steps", "name: ../odd\n"),
        ".acme/skills/good/SKILL.md": file("Steps"),
      },
    });
    expect(call?.customizations).toMatchObject({ skills: [{ name: "good" }], subagents: [] });
    expect(log).toContain("`.acme/agents/bare.md` is left out. A subagent needs a `description`");
    expect(log).toContain("`.acme/skills/odd/SKILL.md` is left out. A skill needs");
  });
});
