// A client of the Agent Client Protocol: one session and one prompt, with any command that speaks it.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { Readable, Writable } from "node:stream";
import * as acp from "@agentclientprotocol/sdk";
import type { Tool } from "../../orchestrator/core/model/values.ts";
import type { Order } from "../families/program.ts";
import { kindOfStatus } from "../report.ts";
import type { AcpOptions } from "../tools/acp.ts";
import { emit, Failure, main, note } from "./lib/main.ts";

const authenticationRequired = -32000;
const toolsByKind: Record<string, Tool> = {
  read: "read",
  search: "search",
  edit: "edit",
  delete: "edit",
  move: "edit",
  execute: "shell",
};

await main<AcpOptions>(async (order) => {
  const agent = spawn(String(order.command), order.settings.args ?? [], { stdio: ["pipe", "pipe", "inherit"] });
  await once(agent, "spawn");
  const stream = acp.ndJsonStream(Writable.toWeb(agent.stdin), Readable.toWeb(agent.stdout) as ReadableStream);
  let answer = "";
  try {
    await acp
      .client({ name: "divisi" })
      .onRequest("session/request_permission", ({ params }) => decidePermission(params, order.tools))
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
      .connectWith(stream, (peer) => converse(peer, order));
    return answer;
  } catch (error) {
    if (!(error instanceof acp.RequestError)) throw error;
    // Some agents pass on their model's HTTP status as the code.
    const kind = error.code === authenticationRequired ? "auth" : kindOfStatus(error.code);
    throw new Failure(kind, `${error.message} ${JSON.stringify(error.data) ?? ""}`);
  } finally {
    agent.kill();
  }
});

async function converse(peer: acp.ClientContext, order: Order<AcpOptions>): Promise<void> {
  await peer.request("initialize", { protocolVersion: acp.PROTOCOL_VERSION, clientCapabilities: {} });
  const { authMethod } = order.options;
  if (authMethod !== undefined) await peer.request("authenticate", { methodId: authMethod });
  const mcpServers = Object.entries(order.mcpServers).map(([name, { command, args, env }]) => ({
    name,
    command,
    args,
    env: Object.entries(env).map(([name, value]) => ({ name, value })),
  }));
  const { sessionId, configOptions } = await peer.request<acp.NewSessionResponse>("session/new", {
    cwd: order.folders.worktree,
    mcpServers,
  });

  if (order.model !== null) {
    // Agents from before the protocol had options use a method that never became part of it.
    const configId = configOptions?.find(({ category }) => category === "model")?.id;
    if (configId === undefined) await peer.request("session/set_model", { sessionId, modelId: order.model });
    else await peer.request("session/set_config_option", { sessionId, configId, value: order.model });
  }
  const prompt = [{ type: "text" as const, text: order.prompt }];
  const { stopReason } = await peer.request<acp.PromptResponse>("session/prompt", { sessionId, prompt });
  if (stopReason !== "end_turn") throw new Failure("work", `it stopped with the reason \`${stopReason}\``);
}

function decidePermission(request: acp.RequestPermissionRequest, tools: Tool[] | null): acp.RequestPermissionResponse {
  const needed = toolsByKind[request.toolCall.kind ?? "other"];
  const verb = tools === null || needed === undefined || tools.includes(needed) ? "allow" : "reject";
  const [option] = [`${verb}_once`, `${verb}_always`].flatMap((wanted) =>
    request.options.filter(({ kind }) => kind === wanted),
  );
  return { outcome: option ? { outcome: "selected", optionId: option.optionId } : { outcome: "cancelled" } };
}
