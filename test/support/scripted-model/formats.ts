// biome-ignore-all lint/suspicious/noExplicitAny: the bodies are whatever real agents send
import type { OfferedTool, Said } from "./steps.ts";

/** What every reply bills. `input` leaves out `cachedInput`. */
export const usagePerReply = { input: 100, cachedInput: 30, output: 20 };

interface Turn {
  reply: Said;
  model: string;
  id: number;
}

export interface Format {
  name: "anthropic" | "responses" | "chat" | "gemini" | "augment";
  tools(body: any): OfferedTool[];
  toolResults(body: any): number;
  whole(turn: Turn): any;
  events(turn: Turn): (object | string)[];
  error(status: number): object;
}

export function formatOf(path: string): Format | undefined {
  const { pathname } = new URL(path, "http://127.0.0.1");
  // MiniMax serves this format below `/anthropic`.
  if (/^(\/anthropic)?\/v1\/messages$/.test(pathname)) return anthropic;
  if (pathname === "/chat-stream") return augment;
  if (pathname === "/v1/responses") return responses;
  if (pathname.endsWith("/chat/completions") && pathname.startsWith("/v1")) return chat;
  return /^\/v1(beta)?\/models\/.+:(streamG|g)enerateContent$/.test(pathname) ? gemini : undefined;
}

const { input, cachedInput, output } = usagePerReply;
const allInput = input + cachedInput;
const list = (value: unknown): any[] => (Array.isArray(value) ? value : []);
const messageFor = (status: number) => `Scripted refusal with status ${status}`;

const anthropic: Format = {
  name: "anthropic",
  tools: (body) => list(body.tools).map((tool) => ({ name: tool.name, schema: tool.input_schema })),
  toolResults: (body) =>
    list(body.messages)
      .flatMap((message) => list(message.content))
      .filter((block) => block.type === "tool_result").length,
  whole: ({ reply, model, id }) => ({
    id: `msg_${id}`,
    type: "message",
    role: "assistant",
    model,
    content: [
      "text" in reply
        ? { type: "text", text: reply.text }
        : { type: "tool_use", id: `toolu_${id}`, name: reply.tool.name, input: reply.input },
    ],
    stop_reason: "text" in reply ? "end_turn" : "tool_use",
    stop_sequence: null,
    usage: {
      input_tokens: input,
      output_tokens: output,
      cache_read_input_tokens: cachedInput,
      cache_creation_input_tokens: 0,
    },
  }),
  events(turn) {
    const {
      content: [block],
      stop_reason,
      usage,
      ...message
    } = anthropic.whole(turn);
    const [empty, delta] =
      block.type === "text"
        ? [{ text: "" }, { type: "text_delta", text: block.text }]
        : [{ input: {} }, { type: "input_json_delta", partial_json: JSON.stringify(block.input) }];
    return [
      {
        type: "message_start",
        message: { ...message, content: [], stop_reason: null, usage: { ...usage, output_tokens: 1 } },
      },
      { type: "content_block_start", index: 0, content_block: { ...block, ...empty } },
      { type: "content_block_delta", index: 0, delta },
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: { stop_reason, stop_sequence: null }, usage: { output_tokens: output } },
      { type: "message_stop" },
    ];
  },
  error: (status) => ({
    type: "error",
    error: {
      type: { 401: "authentication_error", 429: "rate_limit_error" }[status] ?? "api_error",
      message: messageFor(status),
    },
  }),
};

const openAiError = (status: number) => ({
  error: {
    message: messageFor(status),
    type: status >= 500 ? "server_error" : "invalid_request_error",
    code: { 401: "invalid_api_key", 429: "rate_limit_exceeded" }[status] ?? null,
  },
});

function responsesTools(tools: unknown, namespace?: string): OfferedTool[] {
  return list(tools).flatMap((tool) => {
    if (tool.type === "namespace") return responsesTools(tool.tools, tool.name);
    return tool.name ? [{ name: tool.name, namespace, schema: tool.parameters }] : [];
  });
}

function responsesItem({ reply, id }: Turn) {
  const item = { id: `item_${id}`, status: "completed" };
  if ("text" in reply) {
    return {
      ...item,
      type: "message",
      role: "assistant",
      content: [{ type: "output_text", text: reply.text, annotations: [] }],
    };
  }
  const call = { ...item, call_id: `call_${id}`, name: reply.tool.name, namespace: reply.tool.namespace };
  return typeof reply.input === "string"
    ? { ...call, type: "custom_tool_call", input: reply.input }
    : { ...call, type: "function_call", arguments: JSON.stringify(reply.input) };
}

const responses: Format = {
  name: "responses",
  tools: (body) => [body, ...list(body.input)].flatMap((holder) => responsesTools(holder.tools)),
  // OpenHands sends each part of a result as an item of its own.
  toolResults: (body) =>
    new Set(list(body.input).flatMap(({ type, call_id }) => (type?.endsWith("_call_output") ? [call_id] : []))).size,
  whole: (turn) => ({
    id: `resp_${turn.id}`,
    object: "response",
    created_at: 0,
    status: "completed",
    model: turn.model,
    output: [responsesItem(turn)],
    usage: {
      input_tokens: allInput,
      input_tokens_details: { cached_tokens: cachedInput },
      output_tokens: output,
      output_tokens_details: { reasoning_tokens: 0 },
      total_tokens: allInput + output,
    },
  }),
  events(turn) {
    const response = responses.whole(turn);
    const [item] = response.output;
    const at = { item_id: item.id, output_index: 0, content_index: 0 };
    const text =
      "text" in turn.reply
        ? [
            { type: "response.content_part.added", ...at, part: { ...item.content[0], text: "" } },
            { type: "response.output_text.delta", ...at, delta: turn.reply.text },
          ]
        : [];
    const isCall = item.type === "function_call";
    const input = isCall
      ? [
          { type: "response.function_call_arguments.delta", ...at, delta: item.arguments },
          { type: "response.function_call_arguments.done", ...at, arguments: item.arguments },
        ]
      : [];
    const empty = { ...item, ...(item.content && { content: [] }), ...(isCall && { arguments: "" }) };
    return [
      { type: "response.created", response: { ...response, status: "in_progress", output: [], usage: null } },
      { type: "response.output_item.added", output_index: 0, item: empty },
      ...text,
      ...input,
      { type: "response.output_item.done", output_index: 0, item },
      { type: "response.completed", response },
    ];
  },
  error: openAiError,
};

const chat: Format = {
  name: "chat",
  tools: (body) =>
    list(body.tools).map((tool) => ({ name: (tool.function ?? tool.custom).name, schema: tool.function?.parameters })),
  toolResults: (body) => list(body.messages).filter((message) => message.role === "tool").length,
  whole({ reply, model, id }) {
    const said =
      "text" in reply
        ? { content: reply.text }
        : {
            content: null,
            tool_calls: [
              {
                index: 0,
                id: `call_${id}`,
                type: "function",
                function: { name: reply.tool.name, arguments: JSON.stringify(reply.input) },
              },
            ],
          };
    return {
      id: `chatcmpl-${id}`,
      object: "chat.completion",
      created: 0,
      model,
      choices: [
        { index: 0, message: { role: "assistant", ...said }, finish_reason: "text" in reply ? "stop" : "tool_calls" },
      ],
      usage: {
        prompt_tokens: allInput,
        prompt_tokens_details: { cached_tokens: cachedInput },
        completion_tokens: output,
        total_tokens: allInput + output,
      },
    };
  },
  events(turn) {
    const {
      choices: [{ message, finish_reason }],
      usage,
      ...rest
    } = chat.whole(turn);
    const chunk = { ...rest, object: "chat.completion.chunk" };
    return [
      { ...chunk, choices: [{ index: 0, delta: message, finish_reason: null }] },
      { ...chunk, choices: [{ index: 0, delta: {}, finish_reason }] },
      { ...chunk, choices: [], usage },
      "[DONE]",
    ];
  },
  error: openAiError,
};

const gemini: Format = {
  name: "gemini",
  tools: (body) =>
    list(body.tools)
      .flatMap((tool) => list(tool.functionDeclarations))
      .map((tool) => ({ name: tool.name, schema: tool.parametersJsonSchema ?? tool.parameters })),
  toolResults: (body) =>
    list(body.contents)
      .flatMap((content) => list(content.parts))
      .filter((part) => part.functionResponse).length,
  whole: ({ reply, model }) => ({
    candidates: [
      {
        index: 0,
        content: {
          role: "model",
          parts: ["text" in reply ? reply : { functionCall: { name: reply.tool.name, args: reply.input } }],
        },
        finishReason: "STOP",
      },
    ],
    modelVersion: model,
    usageMetadata: {
      promptTokenCount: allInput,
      cachedContentTokenCount: cachedInput,
      candidatesTokenCount: output,
      totalTokenCount: allInput + output,
    },
  }),
  events: (turn) => [gemini.whole(turn)],
  error: (status) => ({
    error: {
      code: status,
      message: messageFor(status),
      status: { 401: "UNAUTHENTICATED", 429: "RESOURCE_EXHAUSTED" }[status] ?? "INTERNAL",
    },
  }),
};

/** Augment's own service, as far as Auggie's source shows it. A reply is one line of JSON, of numbered kinds of node. */
const augment: Format = {
  name: "augment",
  tools: (body) =>
    list(body.tool_definitions).map((tool) => ({ name: tool.name, schema: JSON.parse(tool.input_schema_json) })),
  toolResults: (body) =>
    [...list(body.chat_history).flatMap((exchange) => list(exchange.request_nodes)), ...list(body.nodes)].filter(
      (node) => node.tool_result_node,
    ).length,
  whole({ reply, id }) {
    if ("text" in reply) return { text: reply.text, nodes: [{ id: 0, type: 0, content: reply.text }] };
    const call = { tool_use_id: `call_${id}`, tool_name: reply.tool.name, input_json: JSON.stringify(reply.input) };
    return { text: "", nodes: [{ id: 0, type: 5, content: "", tool_use: call }] };
  },
  events: (turn) => [augment.whole(turn)],
  error: (status) => ({ error: messageFor(status) }),
};
