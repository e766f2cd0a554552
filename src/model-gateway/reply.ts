import { once } from "node:events";
import type { ServerResponse } from "node:http";
import type { ModelFormat } from "../adapters/providers.ts";
import type { Tokens } from "../orchestrator/core/model/values.ts";
import type { Secrets } from "../util/secrets.ts";
import { createMeter } from "./meter.ts";
import type { Reply } from "./upstream.ts";

export interface Outcome {
  status: number;
  retryAfterMs?: number;
  /** The reply began as a success, and then reported an error. */
  midStream?: boolean;
}

interface Relay {
  format: ModelFormat;
  secrets: Secrets;
  signal: AbortSignal;
  onOutcome(outcome: Outcome): void;
  onUsage(model: string | undefined, tokens: Tokens): void;
}

const passedHeaders =
  /^(?:content-type|retry-after(?:-ms)?|(?:x-)?request-id|x-should-retry|(?:anthropic|x)-ratelimit-.+)$/;

/** Streams the provider's reply to the tool, less the key, and reads its usage on the way. */
export async function relayReply(reply: Reply, response: ServerResponse, relay: Relay): Promise<void> {
  const { secrets, signal } = relay;
  const succeeded = reply.status < 300;
  if (!succeeded) relay.onOutcome({ status: reply.meaning, retryAfterMs: reply.retryAfterMs });
  for (const [name, value] of Object.entries(reply.headers)) {
    if (passedHeaders.test(name)) response.setHeader(name, secrets.mask(String(value)));
  }
  response.writeHead(reply.status).flushHeaders();

  const meter = createMeter(relay.format);
  const masker = secrets.masker();
  const decoder = new TextDecoder();
  try {
    for await (const chunk of reply.body) {
      const text = decoder.decode(chunk, { stream: true });
      meter.feed(text);
      if (!response.write(masker.write(text))) await once(response, "drain", { signal });
    }
  } finally {
    // A reply that was cut short has been paid for too.
    const { model, tokens, errorStatus } = meter.end();
    if (tokens) relay.onUsage(model, tokens);
    // Tools hang up as soon as they have read the last event, which is no fault of the provider's.
    if (succeeded && (reply.body.readableEnded || signal.aborted)) {
      relay.onOutcome({ status: errorStatus ?? reply.status, midStream: true });
    }
  }
  response.end(masker.end());
}

/** In a shape that the clients of all three formats can show. */
export function sendError(response: ServerResponse, status: number, message: string): void {
  if (response.headersSent) {
    response.destroy();
    return;
  }
  response.writeHead(status, { "content-type": "application/json", connection: "close" });
  response.end(JSON.stringify({ type: "error", error: { type: "gateway_error", code: status, message } }));
}
