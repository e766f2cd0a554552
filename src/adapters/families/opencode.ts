import * as z from "zod";
import type { Subagent } from "../customizations.ts";
import { type Adapter, allTools, type Behaviour } from "../definition.ts";
import { type Call, deniedToolNames, flag } from "../invocation.ts";
import { openaiResponses, versionedUrl, withDefaultModel } from "../providers.ts";
import { jsonEvents } from "../report.ts";

const permissions = { read: ["read"], search: ["grep", "glob", "list"], edit: ["edit"], shell: ["bash"] };
const mainAgent = "build";
/** Nobody is there to `ask`, so that allows, as `--auto` does. */
const Action = z
  .unknown()
  .transform((rule) => (rule === true || rule === "allow" || rule === "ask" ? "allow" : "deny"));
/** By tool: one action, or one for each pattern of its input. */
const Rules = z.record(z.string(), z.union([z.record(z.string(), Action), Action]));

/** OpenCode and its fork Kilo differ only in the prefix of their variables. */
export function opencodeFamily(prefix: string): Behaviour & Pick<Adapter, "env" | "providers" | "customizations"> {
  const switches = ["AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "SHARE", "PROJECT_CONFIG", "EXTERNAL_SKILLS"];
  const own = (kind: string): string[] => [`${kind}s`, kind].map((name) => `.${prefix.toLowerCase()}/${name}`);
  return {
    env: Object.fromEntries(switches.map((name) => [`${prefix}_DISABLE_${name}`, "1"])),
    providers: [withDefaultModel.anthropic, openaiResponses, withDefaultModel.google],
    mcp: true,
    web: true,
    customizations: { skills: [...own("skill"), ".agents/skills", ".claude/skills"], subagents: own("agent") },
    withholds: allTools,
    takesEffort: true,
    invoke: (call) => ({
      args: [
        // Without a title it asks the model for one, and leaves that call out of its usage.
        ...["run", "--format", "json", "--auto", "--pure", "--title", "divisi"],
        ...flag("--model", call.endpoint === null ? call.model : `${call.endpoint.provider}/${call.model}`),
        ...flag("--variant", call.effort),
        ...(call.settings.args ?? []),
      ],
      stdin: call.prompt,
      env: { [`${prefix}_CONFIG_CONTENT`]: asText(config(call)), [`${prefix}_ENABLE_EXA`]: call.web ? "1" : undefined },
    }),
    readLine,
  };
}

/** It would replace `{env:NAME}` and `{file:PATH}` anywhere in its settings, a subagent's prompt included. */
function asText(settings: object): string {
  return JSON.stringify(settings).replace(/\{(?=env:|file:)/g, "\\u007b");
}

function config({ endpoint, model, tools, web, mcpServers, customizations, folders }: Call): object {
  const denied = [...deniedToolNames(tools, permissions), ...(web ? [] : ["webfetch", "websearch"])];
  const servers = Object.entries(mcpServers).map(([name, { command, args, env }]) => [
    name,
    { type: "local", command: [command, ...args], environment: env },
  ]);
  return {
    // Its snapshots copy the whole worktree at every step, and Divisi takes its own.
    snapshot: false,
    permission: denying(denied),
    ...(customizations && {
      skills: { paths: [`${folders.tmp}/${customizations.folder}/skills`] },
      agent: Object.fromEntries(
        customizations.subagents.filter(({ name }) => name !== mainAgent).map((each) => toAgent(each, denied)),
      ),
    }),
    mcp: Object.fromEntries(servers),
    ...(endpoint && {
      provider: {
        [endpoint.provider]: {
          options: { baseURL: versionedUrl(endpoint), apiKey: endpoint.key },
          // Listing the model lets it use one that is newer than its catalogue.
          models: { [String(model)]: {} },
        },
      },
    }),
  };
}

/** The last rule that matches wins, so the role's denials follow the subagent's own rules. */
function toAgent({ name, description, prompt, tools, permission }: Subagent, denied: string[]): [string, object] {
  const written = [tools, typeof permission === "string" ? { "*": permission } : permission, denying(denied)];
  const rules = new Map<string, unknown>();
  for (const [key, rule] of written.flatMap((each) => Object.entries(Rules.safeParse(each).data ?? {}))) {
    // One permission covers these three tools, so allowing one must not undo a limit on another.
    const tool = key === "write" || key === "patch" ? "edit" : key;
    if (tool !== key && rule === "allow" && rules.has(tool)) continue;
    const isDenied = rules.get(tool) === "deny";
    // Setting a key again would leave it in its old place.
    rules.delete(tool);
    rules.set(tool, isDenied ? "deny" : rule);
  }
  return [name, { mode: "subagent", description, prompt, permission: Object.fromEntries(rules) }];
}

function denying(names: string[]): object {
  return Object.fromEntries(names.map((name) => [name, "deny"]));
}

const readLine = jsonEvents(
  () =>
    z.discriminatedUnion("type", [
      z.object({ type: z.literal("text"), part: z.object({ text: z.string() }) }),
      z.object({
        type: z.literal("step_finish"),
        part: z.object({
          cost: z.number(),
          tokens: z.object({
            input: z.number(),
            output: z.number(),
            reasoning: z.number(),
            cache: z.object({ read: z.number(), write: z.number() }),
          }),
        }),
      }),
      z.object({
        type: z.literal("error"),
        error: z.object({
          name: z.string(),
          data: z.object({ message: z.string().optional(), statusCode: z.number().optional() }).optional(),
        }),
      }),
    ]),
  (event, report) => {
    if (event.type === "text") {
      report.answer = event.part.text;
    } else if (event.type === "step_finish") {
      const { input, output, reasoning, cache } = event.part.tokens;
      report.addTokens({ input: input + cache.write, cachedInput: cache.read, output: output + reasoning });
      report.addCost(event.part.cost);
    } else {
      const { name, data } = event.error;
      report.failWithStatus(name === "ProviderAuthError" ? 401 : data?.statusCode, data?.message ?? name);
    }
  },
);
