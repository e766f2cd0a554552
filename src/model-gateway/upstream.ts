import { request as httpRequest, type IncomingHttpHeaders, type IncomingMessage } from "node:http";
import { Readable } from "node:stream";
import { setTimeout as delay } from "node:timers/promises";
import * as z from "zod";
import { parseJson } from "../util/documents.ts";
import { readAtMost } from "../util/streams.ts";
import { decoded } from "./decoding.ts";
import type { ModelRequest } from "./request.ts";

export interface Reply {
  status: number;
  /** The status that others would have sent: Gemini answers a wrong key with 400. */
  meaning: number;
  retryAfterMs?: number;
  headers: IncomingHttpHeaders;
  body: Readable;
}

const longestWaitMs = 60_000;
const mostWaits = 3;
const maxErrorBytes = 2 ** 20;

/** Follows no redirect, and waits out a short `Retry-After` so that a passing limit does not end a long attempt. */
export async function callUpstream(call: ModelRequest, signal: AbortSignal): Promise<Reply> {
  for (let waits = 0; ; waits++) {
    const reply = await replyOf(await send(call, signal));
    const { status, retryAfterMs = Infinity } = reply;
    if ((status !== 429 && status < 500) || retryAfterMs > longestWaitMs || waits === mostWaits) return reply;
    await delay(retryAfterMs, undefined, { signal });
  }
}

async function send({ method, url, headers, body }: ModelRequest, signal: AbortSignal): Promise<IncomingMessage> {
  const request = url.protocol === "https:" ? (await import("node:https")).request : httpRequest;
  return new Promise((resolve, reject) => {
    // A connection of its own: a pooled one that the provider has just closed would look like an outage.
    request(url, { method, headers, signal, agent: false }, resolve).on("error", reject).end(body);
  });
}

const GeminiError = z.object({
  error: z.object({ details: z.array(z.object({ reason: z.string().optional(), retryDelay: z.string().optional() })) }),
});

async function replyOf(message: IncomingMessage): Promise<Reply> {
  const { statusCode: status = 502, headers } = message;
  const body = decoded(message);
  if (!body || (status >= 300 && status < 400)) throw new Error(`The reply (${status}) cannot be passed on.`);
  if (status < 300) return { status, meaning: status, headers, body };

  const content = (await readAtMost(body, maxErrorBytes)) ?? Buffer.alloc(0);
  body.destroy();
  const details = GeminiError.safeParse([parseJson(content.toString())].flat()[0]).data?.error.details ?? [];
  return {
    status,
    meaning: details.some(({ reason }) => reason === "API_KEY_INVALID") ? 401 : status,
    retryAfterMs: retryAfterOf(headers, details.find(({ retryDelay }) => retryDelay)?.retryDelay),
    headers,
    body: Readable.from([content]),
  };
}

function retryAfterOf(headers: IncomingHttpHeaders, retryDelay: string = ""): number | undefined {
  const after = headers["retry-after"] ?? "";
  const waitMs = [
    Number.parseFloat(String(headers["retry-after-ms"])),
    /^[\d.]+$/.test(after) ? Number(after) * 1000 : Date.parse(after) - Date.now(),
    Number.parseFloat(retryDelay) * 1000,
  ].find(Number.isFinite);
  return waitMs === undefined ? undefined : Math.max(0, Math.ceil(waitMs));
}
