import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { gunzipSync } from "node:zlib";
import { type Format, formatOf } from "./scripted-model/formats.ts";
import { type OfferedTool, type Reply, replyTo, type Step } from "./scripted-model/steps.ts";

export { usagePerReply } from "./scripted-model/formats.ts";
export { callTool, callUnlisted, refuse, type Step, say, shell, writeFile } from "./scripted-model/steps.ts";

export interface ModelRequest {
  format: Format["name"];
  path: string;
  key: string;
  model: string;
  /** Every text of the conversation, the system prompt and the tools' results included. */
  text: string;
  tools: OfferedTool[];
  // biome-ignore lint/suspicious/noExplicitAny: each format has its own shape
  body: any;
  /** The status that it was answered with. */
  status: number;
}

type Match = string | RegExp | ((request: ModelRequest) => boolean);
/** A function serves a step that depends on what the model was told. */
type Scripted = Step | ((request: ModelRequest) => Step);

export type ScriptedModel = Awaited<ReturnType<typeof startScriptedModel>>;

/**
 * A model on loopback that speaks Anthropic Messages, OpenAI Responses, OpenAI Chat and Gemini, streamed or not,
 * and stands in for Augment's service.
 *
 *     await using model = await startScriptedModel();
 *     model.on("Add a greeting", writeFile("hello.txt", "hello\n"), say("Done."));
 *
 * The first script that matches a request answers it. Its step is the number of tool results in the conversation, so
 * one script serves any number of attempts at once. After its last step the model says "Done.".
 */
export async function startScriptedModel() {
  const scripts: { match: Match; steps: Scripted[] }[] = [];
  const requests: ModelRequest[] = [];
  let searches = 0;

  function nextReply(request: ModelRequest, format: Format): Reply {
    const { steps = [] } = scripts.find(({ match }) => matches(match, request)) ?? {};
    const next = steps[format.toolResults(request.body)] ?? { type: "say", text: "Done." };
    const step = typeof next === "function" ? next(request) : next;
    // A request with no tools is a side call, such as one for a title.
    const isSideCall = request.tools.length === 0 && step.type !== "say" && step.type !== "refuse";
    return isSideCall ? { text: "Scripted" } : replyTo(step, request.tools);
  }

  async function answer(incoming: IncomingMessage, response: ServerResponse) {
    const path = incoming.url ?? "/";
    const bytes = await buffer(incoming);
    if (/count_?tokens/i.test(path)) return sendJson(response, 200, { input_tokens: 100, totalTokens: 100 });
    // Auggie asks this first.
    if (path === "/get-models") return sendJson(response, 200, { default_model: "scripted", models: [] });
    if (path === "/v1/alpha/search") return sendJson(response, 200, { output: `Search ${++searches} found nothing.` });
    const format = incoming.method === "POST" ? formatOf(path) : undefined;
    if (format === undefined) return sendJson(response, 404, { error: { message: `Not scripted: ${path}` } });

    const { authorization, "x-api-key": apiKey, "x-goog-api-key": googleKey } = incoming.headers;
    const body = JSON.parse(String(incoming.headers["content-encoding"] === "gzip" ? gunzipSync(bytes) : bytes));
    const request: ModelRequest = {
      format: format.name,
      path,
      key: String(apiKey ?? googleKey ?? authorization?.replace(/^Bearer /, "") ?? ""),
      model: body.model ?? /models\/([^:]+)/.exec(path)?.[1],
      text: textsIn({ ...body, tools: null }).join("\n"),
      tools: format.tools(body),
      body,
      status: 200,
    };
    requests.push(request);
    if (/"type":"web_search|"googleSearch"/.test(JSON.stringify(body.tools))) searches++;

    const reply = nextReply(request, format);
    if ("status" in reply) {
      request.status = reply.status;
      if (reply.retryAfterSeconds !== undefined) response.setHeader("retry-after", reply.retryAfterSeconds);
      return sendJson(response, reply.status, format.error(reply.status));
    }
    const turn = { reply, model: request.model, id: requests.length };
    if (!body.stream && !path.includes(":stream")) return sendJson(response, 200, format.whole(turn));
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const event of format.events(turn)) {
      const name = typeof event === "object" && "type" in event ? `event: ${event.type}\n` : "";
      response.write(`${name}data: ${typeof event === "string" ? event : JSON.stringify(event)}\n\n`);
    }
    response.end();
  }

  const server = createServer((incoming, response) => {
    answer(incoming, response).catch((error) => sendJson(response, 400, { error: { message: String(error) } }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    requests,
    /** How many calls have asked it to search the web. */
    searches: () => searches,
    /** Every key that it has been shown. */
    keys: () => [...new Set(requests.map(({ key }) => key))],
    /** `match` is looked for in the request's `text`, so "" matches all. */
    on(match: Match, ...steps: Scripted[]) {
      scripts.push({ match, steps });
    },
    async [Symbol.asyncDispose]() {
      server.closeAllConnections();
      await once(server.close(), "close");
    },
  };
}

function matches(match: Match, request: ModelRequest) {
  if (typeof match === "function") return match(request);
  return typeof match === "string" ? request.text.includes(match) : match.test(request.text);
}

function textsIn(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(textsIn) : [];
}

function sendJson(response: ServerResponse, status: number, body: unknown) {
  response.writeHead(status, { "content-type": "application/json" }).end(`${JSON.stringify(body)}\n`);
}
