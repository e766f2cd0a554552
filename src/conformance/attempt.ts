import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, delimiter, dirname, join } from "node:path";
import type { Adapter, Behaviour } from "../adapters/definition.ts";
import type { Call } from "../adapters/invocation.ts";
import type { FailureKind, Tool } from "../orchestrator/core/model/values.ts";
import type { ConformanceCase, Scene } from "./case.ts";
import { writeFakeTool } from "./fake-tool.ts";
import { type AttemptResult, openHarness } from "./harness.ts";

/** It starts like a flag and holds what a shell would act on, so only an adapter that treats it as data passes. */
export const promptLine: string = `--help $(exit 1) \`false\` it's é, and ends here`;
export const model = "conformance-model";
const dummyKey = "conformance-dummy-key";
export const file: Scene["file"] = { path: "conformance.txt", content: "delivered\n" };
export const plan: string = JSON.stringify({ tasks: [{ id: "conformance", title: "Conform", files: [file.path] }] });
/** The name of an MCP server's one tool. It is in the server's arguments too. */
export const mcpTool = "conformance_lookup";

const mcpServer = `require("node:readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, params } = JSON.parse(line);
  const tools = [{ name: process.argv[1], inputSchema: { type: "object" } }];
  const serverInfo = { name: "conformance", version: "1" };
  const result = { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo, tools };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result }));
});`;

export interface ObservedAttempt extends AttemptResult {
  received: string | undefined;
  /** Null when the agent was refused. `generation` is the adapter, or its `legacy` if that was chosen. */
  invoked: { call: Call; generation: Behaviour } | null;
  choosesModel: boolean;
}

interface AttemptOptions {
  phase: Scene["phase"];
  failing?: FailureKind;
  tools?: Tool[];
}

/** One attempt of the adapter, through the real launcher, against its stand-in. A task has effort and an MCP server. */
export async function attempt(
  adapter: Adapter,
  standIn: ConformanceCase,
  { phase, failing, tools }: AttemptOptions,
): Promise<ObservedAttempt> {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "divisi-stand-in-")));
  using _removal = { [Symbol.dispose]: () => rmSync(folder, { recursive: true, force: true }) };
  const scene = { phase, file, folder, answer: phase === "plan" ? plan : "Done." };
  const { tool } = standIn;
  const [command = "tool"] = [standIn.settings?.command ?? adapter.command ?? []].flat();
  if (tool) writeFakeTool(join(folder, basename(command)), tool, scene, failing && tool.failures?.[failing]);
  const started = await standIn.setUp?.(scene);
  await using _server = { [Symbol.asyncDispose]: async () => started?.[Symbol.asyncDispose]?.() };

  let invoked: ObservedAttempt["invoked"] = null;
  const watch = <Generation extends Behaviour>(generation: Generation): Generation => ({
    ...generation,
    invoke(call: Call) {
      invoked = { call, generation };
      return generation.invoke(call);
    },
  });
  const watched: Adapter = {
    ...watch(adapter),
    legacy: adapter.legacy && watch(adapter.legacy),
    // Only one attempt asks for the version, which is enough to check it.
    ...((phase === "plan" || failing || tools) && !adapter.legacy && { versionArgs: null }),
  };
  const keys = (adapter.providers ?? []).flatMap((provider) => provider.keys.map((name) => [name, dummyKey]));
  const settings = { ...standIn.settings, ...started?.settings };
  if (tool) settings.command = join(folder, basename(command));
  const mcpServers = { conformance: { command: process.execPath, args: ["-e", mcpServer, mcpTool] } };
  await using harness = await openHarness({
    adapters: [watched],
    settings: { agents: { [adapter.name]: settings }, mounts: [folder], ...(phase === "task" && { mcpServers }) },
    env: {
      PATH: [folder, dirname(process.execPath), process.env.PATH].join(delimiter),
      ...Object.fromEntries(keys),
      ...standIn.env,
      ...started?.env,
    },
    files: standIn.files,
  });
  const choosesModel = harness.agents.find(adapter.name)?.choosesModel ?? false;
  const attempted = await harness.run(adapter.name, {
    prompt: `Conformance prompt\n${promptLine}`,
    task: phase === "plan" ? null : { id: "conformance", title: "Conform", files: [file.path], number: 1 },
    model: choosesModel ? model : null,
    effort: phase === "plan" ? null : "low",
    tools: phase === "plan" ? ["read", "search"] : (tools ?? null),
  });
  return { ...attempted, received: started?.received?.(), invoked, choosesModel };
}
