import type { IncomingMessage, OutgoingHttpHeaders } from "node:http";
import * as z from "zod";
import type { ModelFormat } from "../adapters/providers.ts";
import { sha256 } from "../util/digest.ts";
import { parseJson } from "../util/documents.ts";
import { readAtMost } from "../util/streams.ts";
import { decompress } from "./decoding.ts";

/** A tool's request, as it will go to the provider. */
export interface ModelRequest {
  method: string;
  url: URL;
  headers: OutgoingHttpHeaders;
  body: Buffer;
  model: string | undefined;
  billable: boolean;
}

/** A request that the gateway rejects instead of forwarding. */
export class RequestError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

const maxBodyMiB = 32;
const keyHeaders = ["x-api-key", "x-goog-api-key", "api-key", "authorization"];
const passedHeaders =
  /^(?:accept|content-type|user-agent|openai-beta|originator|session[-_]id|x-app|x-goog-api-client|anthropic-(?:version|beta)|x-(?:stainless|codex)-.+)$/;
const Body = z.looseObject({
  model: z.string().max(200).optional(),
  stream: z.boolean().nullish(),
  stream_options: z.looseObject({}).nullish(),
});

export async function readRequest(
  request: IncomingMessage,
  { format, upstream, key, token }: { format: ModelFormat; upstream: URL; key: string | undefined; token: string },
): Promise<ModelRequest> {
  const { method = "", url: target = "" } = request;
  const [rawPath = "", ...rest] = target.split("?");
  const path = rawPath.replace(/^\/+/, "/");
  const query = new URLSearchParams(rest.join("?"));

  const keyHeader = headerWithToken(request, query, token);
  if (!keyHeader) throw new RequestError(401, "This is not the token of the attempt that the gateway serves.");
  const route = matchRoute(format, method, path);
  if (!route) throw new RequestError(404, "The gateway passes on model calls only.");

  const url = new URL(upstream);
  url.pathname = upstream.pathname.replace(/\/+$/, "") + path;
  for (const name of ["alt", "beta", "api-version", "client_version"]) {
    const value = query.get(name);
    if (value !== null && !url.searchParams.has(name)) url.searchParams.set(name, value);
  }
  const headers = Object.fromEntries(Object.entries(request.headers).filter(([name]) => passedHeaders.test(name)));
  if (key) headers[keyHeader] = keyHeader === "authorization" ? `Bearer ${key}` : key;

  let body = await readBody(request);
  if (!route.billable) return { method, url, headers, body, model: undefined, billable: false };
  const { data } = Body.safeParse(parseJson(body.toString()));
  if (!data) throw new RequestError(400, "The request's body is not a model call in JSON.");
  // These streams state their usage only when asked.
  if (data.stream && path.endsWith("/completions")) {
    body = Buffer.from(JSON.stringify({ ...data, stream_options: { ...data.stream_options, include_usage: true } }));
  }
  return { method, url, headers, body, model: route.model ?? data.model, billable: true };
}

/** The key goes where the tool put the token, since compatible endpoints differ in which header they read. */
function headerWithToken(request: IncomingMessage, query: URLSearchParams, token: string): string | undefined {
  const isToken = (value: unknown): boolean => sha256(String(value).replace(/^Bearer /i, "")) === sha256(token);
  if (isToken(query.get("key"))) return "x-goog-api-key";
  return keyHeaders.find((name) => isToken(request.headers[name]));
}

async function readBody(request: IncomingMessage): Promise<Buffer> {
  const stream = decompress(request);
  if (!stream) throw new RequestError(415, "The gateway cannot read this content encoding. Use gzip or none.");
  const body = await readAtMost(stream, maxBodyMiB * 2 ** 20).catch(() => {
    throw new RequestError(400, "The request's body could not be read.");
  });
  if (!body) throw new RequestError(413, `A model call may be at most ${maxBodyMiB} MiB.`);
  return body;
}

// No segment can be `.` or `..` or hold an escape, so a path that matches cannot lead anywhere else.
const name = "\\w[\\w.@-]*";
const modelList = `GET /models(?:/${name})?`;

const routes: Record<ModelFormat, { billable: string; free: string }> = {
  anthropic: { billable: "POST /messages", free: `POST /messages/count_tokens|${modelList}` },
  openai: {
    billable: "POST /(?:chat/completions|completions|responses|responses/compact|embeddings)",
    free: `POST /responses/input_tokens|${modelList}`,
  },
  gemini: {
    billable: `POST /models/(?<model>${name}):(?:generateContent|streamGenerateContent)`,
    free: `POST /models/${name}:(?:countTokens|embedContent|batchEmbedContents)|${modelList}`,
  },
};

/** Null for anything but a model call, since a key often gives access to its account's files, batches and billing too. */
function matchRoute(format: ModelFormat, method: string, path: string): { billable: boolean; model?: string } | null {
  const request = `${method} ${path.replace(/^\/v\d+(?:alpha|beta)?(?=\/)/, "")}`;
  const billable = new RegExp(`^(?:${routes[format].billable})$`).exec(request);
  if (billable) return { billable: true, model: billable.groups?.model };
  return new RegExp(`^(?:${routes[format].free})$`).test(request) ? { billable: false } : null;
}
