import * as z from "zod";
import { parseJsonAs } from "../../util/documents.ts";
import { type Adapter, allTools, defineAdapter } from "../definition.ts";
import { count } from "../families/common-events.ts";
import { promptInFile } from "../families/prompt.ts";
import { type Call, flag, toolNames } from "../invocation.ts";
import { versionedUrl, withDefaultModel } from "../providers.ts";

const tools = { read: ["read"], search: ["ls"], edit: ["write", "edit", "apply_patch"], shell: ["exec", "process"] };
const apis = { anthropic: "anthropic-messages", openai: "openai-responses", gemini: "google-generative-ai" };

export const openclaw: Adapter = defineAdapter({
  name: "openclaw",
  title: "OpenClaw",
  evidence: "transcript",
  evidenceVersion: "2026.9.6",
  note: "It has landed changes in the sandbox against the scripted model, but is too large and slow for CI.",
  command: "openclaw",
  install: "npm i -g openclaw",
  providers: [withDefaultModel.anthropic, withDefaultModel.openai, withDefaultModel.google],
  mcp: true,
  withholds: allTools,
  takesEffort: true,
  instructionFiles: ["AGENTS.md"],

  invoke: (call) =>
    promptInFile(call, "--message-file", {
      args: [
        ...["agent", "exec", "--cwd", call.folders.worktree, "--json", "--config", `${call.folders.tmp}/openclaw.json`],
        ...["--timeout", String(Math.ceil(call.timeoutMs / 1000)), ...flag("--thinking", call.effort)],
        ...["--model", `${call.endpoint?.provider}/${call.model}`, ...(call.settings.args ?? [])],
      ],
      files: { tmp: { "openclaw.json": JSON.stringify(config(call)) } },
    }),

  // Its one object may span lines.
  finish(_ending, report) {
    const schema = z.object({
      ok: z.boolean(),
      status: z.string(),
      final: z.string().nullish(),
      usage: z.object({ input: count, output: count, cacheRead: count, cacheWrite: count }).nullish(),
      costUsd: z.number().optional(),
      error: z.object({ message: z.string() }).optional(),
    });
    const result = parseJsonAs(schema, report.answer);
    if (result === null) return;
    report.answer = result.final ?? "";
    const { usage, costUsd = null, error } = result;
    if (usage)
      report.addTokens({ input: usage.input + usage.cacheWrite, cachedInput: usage.cacheRead, output: usage.output });
    report.costUsd = costUsd;
    // Divisi's own timeout comes first, so its `timeout` is a model that did not answer.
    const kind = result.status === "timeout" ? "infrastructure" : "work";
    if (!result.ok) report.fail(kind, error?.message ?? `it ended with the status \`${result.status}\``);
  },
});

function config({ endpoint, mcpServers, tools: allowed }: Call): object {
  return {
    models: {
      providers: endpoint?.format && {
        [endpoint.provider]: { baseUrl: versionedUrl(endpoint), api: apis[endpoint.format] },
      },
    },
    mcp: { servers: mcpServers },
    // Its many other tools are a personal assistant's. Its memory would index the worktree with a second model.
    tools: { allow: [...toolNames(allowed ?? allTools, tools), "bundle-mcp"], toolSearch: false },
    plugins: { slots: { memory: "none" } },
  };
}
