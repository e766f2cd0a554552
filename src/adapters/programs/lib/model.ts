import { once } from "node:events";
import { type IncomingMessage, request } from "node:http";
import { text } from "node:stream/consumers";
import * as z from "zod";
import { parseJson, parseJsonAs } from "../../../util/documents.ts";
import { retry } from "../../../util/retry.ts";
import { clip } from "../../../util/text.ts";
import type { Endpoint } from "../../providers.ts";
import { failureKindForStatus } from "../../report.ts";
import type { ConversationTurn } from "./history.ts";
import { ProgramFailure } from "./main.ts";

export interface ModelTool {
  name: string;
  description: string;
  parameters: object;
  call(input: unknown): Promise<string>;
}

export interface ModelQuery {
  endpoint: Endpoint;
  model: string | null;
  system: string;
  prompt: string;
  tools: ModelTool[];
}

export interface ModelReply {
  /** As it must be sent back in later turns. */
  message: object;
  text: string;
  calls: { id: string; name: string; input: unknown }[];
  cutShort: boolean;
}

export class ModelError extends ProgramFailure {
  constructor(
    readonly status: number,
    body: string,
  ) {
    super(failureKindForStatus(status), `the model answered ${status}: ${body}`);
  }
}

const retryDelaysMs = [500, 2000, 8000];

export function askModel(query: ModelQuery, turns: ConversationTurn[]): Promise<ModelReply> {
  return (query.endpoint.format === "anthropic" ? anthropicMessages : chatCompletions)(query, turns);
}

const ChatCall = z.looseObject({ id: z.string(), function: z.object({ name: z.string(), arguments: z.string() }) });
const ChatChoice = z.object({
  message: z.object({ content: z.string().nullish(), tool_calls: z.array(ChatCall).nullish() }),
  finish_reason: z.string().nullish(),
});
const ChatReply = z.object({ choices: z.tuple([ChatChoice], ChatChoice) });

async function chatCompletions(query: ModelQuery, turns: ConversationTurn[]): Promise<ModelReply> {
  const { endpoint, model, system, prompt } = query;
  const tools = query.tools.map(({ name, description, parameters }) => ({
    type: "function",
    function: { name, description, parameters },
  }));
  const messages = [
    { role: "system", content: system },
    { role: "user", content: prompt },
    ...turns.flatMap(({ reply, results }) => [
      reply,
      ...results.map(({ id, content }) => ({ role: "tool", tool_call_id: id, content })),
    ]),
  ];
  const headers = { authorization: `Bearer ${endpoint.key}` };
  const body = { model, messages, ...(tools.length > 0 && { tools }) };
  const [{ message, finish_reason }] = (await post(`${endpoint.url}/chat/completions`, headers, body, ChatReply))
    .choices;
  return {
    message: { role: "assistant", ...message },
    text: message.content ?? "",
    calls: (message.tool_calls ?? []).map(({ id, function: called }) => ({
      id,
      name: called.name,
      input: parseJson(called.arguments || "{}") ?? null,
    })),
    cutShort: finish_reason === "length",
  };
}

const ToolUse = z.object({ type: z.literal("tool_use"), id: z.string(), name: z.string(), input: z.unknown() });
const MessagesReply = z.object({
  content: z.array(z.looseObject({ type: z.string(), text: z.string().optional() })),
  stop_reason: z.string().nullish(),
});

async function anthropicMessages(query: ModelQuery, turns: ConversationTurn[]): Promise<ModelReply> {
  const { endpoint, model, system, prompt } = query;
  const tools = query.tools.map(({ name, description, parameters }) => ({
    name,
    description,
    input_schema: parameters,
  }));
  const messages = [
    { role: "user", content: [{ type: "text", text: prompt, cache_control: { type: "ephemeral" } }] },
    ...turns.flatMap(({ reply, results }) => [
      reply,
      { role: "user", content: results.map(({ id, content }) => ({ type: "tool_result", tool_use_id: id, content })) },
    ]),
  ];
  const headers = { "x-api-key": endpoint.key, "anthropic-version": "2023-06-01" };
  const body = { model, max_tokens: 16_000, system, messages, tools };
  const { content, stop_reason } = await post(`${endpoint.url}/v1/messages`, headers, body, MessagesReply);
  return {
    message: { role: "assistant", content },
    text: content.map((block) => block.text ?? "").join(""),
    calls: content.flatMap((block) => ToolUse.safeParse(block).data ?? []),
    cutShort: stop_reason === "max_tokens" || stop_reason === "model_context_window_exceeded",
  };
}

/** Posts to the gateway on loopback. It avoids `fetch`, which gives a slow model only five minutes. */
function post<Body>(url: string, headers: object, body: object, schema: z.ZodType<Body>): Promise<Body> {
  async function send(): Promise<Body> {
    const sent = request(url, {
      method: "POST",
      agent: false,
      headers: { "content-type": "application/json", ...headers },
    });
    const [response] = (await once(sent.end(JSON.stringify(body)), "response")) as [IncomingMessage];
    const [status, content] = [response.statusCode ?? 500, await text(response)];
    if (status >= 300) throw new ModelError(status, content);
    const reply = parseJsonAs(schema, content);
    if (reply !== null) return reply;
    throw new ProgramFailure("infrastructure", `the model's server sent no reply in its format: ${clip(content, 200)}`);
  }
  return retry(send, (error, retries) => {
    const isTransient = error instanceof ModelError && (error.status === 429 || error.status >= 500);
    return isTransient ? (retryDelaysMs[retries] ?? null) : null;
  });
}
