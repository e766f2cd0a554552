// A client of the Agent Client Protocol: one session and one prompt, with any command that speaks it.
import { Readable, Writable } from "node:stream";
import * as acp from "@agentclientprotocol/sdk";
import type { Tool } from "../../orchestrator/core/model/values.ts";
import type { ProgramInput } from "../families/program.ts";
import { failureKindForStatus } from "../report.ts";
import type { AcpOptions } from "../tools/acp.ts";
import { startCommand } from "./lib/commands.ts";
import { emit, main, note, ProgramFailure } from "./lib/main.ts";

const authenticationRequired = -32000;
const toolsByKind: Record<string, Tool> = {
  read: "read",
  search: "search",
  edit: "edit",
  delete: "edit",
  move: "edit",
  execute: "shell",
};

await main<AcpOptions>(async (input) => {
  const { child: agent } = await startCommand(String(input.command), input.settings.args ?? [], [
    "pipe",
    "pipe",
    "inherit",
  ]);
  const stream = acp.ndJsonStream(
    Writable.toWeb(agent.stdin as Writable),
    Readable.toWeb(agent.stdout as Readable) as ReadableStream,
  );
  let answer = "";
  try {
    await acp
      .client({ name: "divisi" })
      .onRequest("session/request_permission", ({ params }) => decidePermission(params, input.tools))
      .onNotification("session/update", ({ params: { update } }) => {
        if (update.sessionUpdate === "agent_message_chunk" && update.content.type === "text") {
          answer += update.content.text;
        } else if (update.sessionUpdate === "tool_call") {
          note(`${answer}\n${update.title}`.trim());
          answer = "";
        } else if (update.sessionUpdate === "usage_update" && update.cost?.currency === "USD") {
          emit({ divisi: "cost", totalUsd: update.cost.amount });
        }
      })
      .connectWith(stream, (peer) => runSession(peer, input));
    return answer;
  } catch (error) {
    if (!(error instanceof acp.RequestError)) throw error;
    // Some agents pass on their model's HTTP status as the code.
    const kind = error.code === authenticationRequired ? "auth" : failureKindForStatus(error.code);
    throw new ProgramFailure(kind, `${error.message} ${JSON.stringify(error.data) ?? ""}`);
  } finally {
    agent.kill();
  }
});

async function runSession(peer: acp.ClientContext, input: ProgramInput<AcpOptions>): Promise<void> {
  await peer.request("initialize", { protocolVersion: acp.PROTOCOL_VERSION, clientCapabilities: {} });
  const { authMethod } = input.options;
  if (authMethod !== undefined) await peer.request("authenticate", { methodId: authMethod });
  const mcpServers = Object.entries(input.mcpServers).map(([name, { command, args, env }]) => ({
    name,
    command,
    args,
    env: Object.entries(env).map(([name, value]) => ({ name, value })),
  }));
  const { sessionId, configOptions } = await peer.request<acp.NewSessionResponse>("session/new", {
    cwd: input.folders.worktree,
    mcpServers,
  });

  if (input.model !== null) {
    // Agents from before the protocol had options use a method that never became part of it.
    const configId = configOptions?.find(({ category }) => category === "model")?.id;
    if (configId === undefined) await peer.request("session/set_model", { sessionId, modelId: input.model });
    else await peer.request("session/set_config_option", { sessionId, configId, value: input.model });
  }
  const prompt = [{ type: "text" as const, text: input.prompt }];
  const { stopReason } = await peer.request<acp.PromptResponse>("session/prompt", { sessionId, prompt });
  if (stopReason !== "end_turn") throw new ProgramFailure("work", `it stopped with the reason \`${stopReason}\``);
}

function decidePermission(request: acp.RequestPermissionRequest, tools: Tool[] | null): acp.RequestPermissionResponse {
  const needed = toolsByKind[request.toolCall.kind ?? "other"];
  const verb = tools === null || needed === undefined || tools.includes(needed) ? "allow" : "reject";
  const [option] = [`${verb}_once`, `${verb}_always`].flatMap((wanted) =>
    request.options.filter(({ kind }) => kind === wanted),
  );
  return { outcome: option ? { outcome: "selected", optionId: option.optionId } : { outcome: "cancelled" } };
}
