import { request as httpRequest, type IncomingHttpHeaders, type IncomingMessage } from "node:http";
import { request as httpsRequest } from "node:https";
import { Readable } from "node:stream";
import * as z from "zod";
import { parseJson } from "../util/documents.ts";
import { retry } from "../util/retry.ts";
import { readAtMost } from "../util/streams.ts";
import { decompress } from "./decoding.ts";
import type { ModelRequest } from "./request.ts";

export interface UpstreamResponse {
  status: number;
  /** The status that other providers would have sent: Gemini answers a wrong key with 400. */
  effectiveStatus: number;
  retryAfterMs?: number;
  headers: IncomingHttpHeaders;
  body: Readable;
}

const maxRetryAfterMs = 60_000;
const maxRetries = 3;
const maxErrorBytes = 2 ** 20;

class RetryLater extends Error {
  constructor(readonly delayMs: number) {
    super("The provider asked for a retry.");
  }
}

/** Follows no redirect, and waits out a short `Retry-After` so that a transient limit does not end a long attempt. */
export function callUpstream(call: ModelRequest, signal: AbortSignal): Promise<UpstreamResponse> {
  let retriesLeft = maxRetries;
  async function tryOnce(): Promise<UpstreamResponse> {
    const response = await readResponse(await send(call, signal));
    const { status, retryAfterMs = Infinity } = response;
    const isTransient = (status === 429 || status >= 500) && retryAfterMs <= maxRetryAfterMs;
    if (isTransient && retriesLeft-- > 0) throw new RetryLater(retryAfterMs);
    return response;
  }
  return retry(tryOnce, (error) => (error instanceof RetryLater ? error.delayMs : null), signal);
}

function send({ method, url, headers, body }: ModelRequest, signal: AbortSignal): Promise<IncomingMessage> {
  const request = url.protocol === "https:" ? httpsRequest : httpRequest;
  return new Promise((resolve, reject) => {
    // A new connection: a pooled one that the provider has just closed would look like an outage.
    request(url, { method, headers, signal, agent: false }, resolve).on("error", reject).end(body);
  });
}

const GeminiError = z.object({
  error: z.object({ details: z.array(z.object({ reason: z.string().optional(), retryDelay: z.string().optional() })) }),
});

async function readResponse(message: IncomingMessage): Promise<UpstreamResponse> {
  const { statusCode: status = 502, headers } = message;
  const body = decompress(message);
  if (!body || (status >= 300 && status < 400)) throw new Error(`The reply (${status}) cannot be passed on.`);
  if (status < 300) return { status, effectiveStatus: status, headers, body };

  const content = (await readAtMost(body, maxErrorBytes)) ?? Buffer.alloc(0);
  body.destroy();
  const details = GeminiError.safeParse([parseJson(content.toString())].flat()[0]).data?.error.details ?? [];
  return {
    status,
    effectiveStatus: details.some(({ reason }) => reason === "API_KEY_INVALID") ? 401 : status,
    retryAfterMs: parseRetryAfter(headers, details.find(({ retryDelay }) => retryDelay)?.retryDelay),
    headers,
    body: Readable.from([content]),
  };
}

function parseRetryAfter(headers: IncomingHttpHeaders, retryDelay: string = ""): number | undefined {
  const after = headers["retry-after"] ?? "";
  const waitMs = [
    Number.parseFloat(String(headers["retry-after-ms"])),
    /^[\d.]+$/.test(after) ? Number(after) * 1000 : Date.parse(after) - Date.now(),
    Number.parseFloat(retryDelay) * 1000,
  ].find(Number.isFinite);
  return waitMs === undefined ? undefined : Math.max(0, Math.ceil(waitMs));
}
