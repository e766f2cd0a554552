import type { IncomingMessage, OutgoingHttpHeaders } from "node:http";
import * as z from "zod";
import type { ModelFormat } from "../adapters/providers.ts";
import { sha256 } from "../util/digest.ts";
import { parseJson } from "../util/documents.ts";
import { readAtMost } from "../util/streams.ts";
import { decoded } from "./decoding.ts";
import { routeOf } from "./routes.ts";

/** A tool's request, as it will go to the provider. */
export interface ModelRequest {
  method: string;
  url: URL;
  headers: OutgoingHttpHeaders;
  body: Buffer;
  model: string | undefined;
  spends: boolean;
}

/** The gateway's own answer to a request that it will not pass on. */
export class Rejection extends Error {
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
  if (!keyHeader) throw new Rejection(401, "This is not the token of the attempt that the gateway serves.");
  const route = routeOf(format, method, path);
  if (!route) throw new Rejection(404, "The gateway passes on model calls only.");

  const url = new URL(upstream);
  url.pathname = upstream.pathname.replace(/\/+$/, "") + path;
  for (const name of ["alt", "beta", "api-version", "client_version"]) {
    const value = query.get(name);
    if (value !== null && !url.searchParams.has(name)) url.searchParams.set(name, value);
  }
  const headers = Object.fromEntries(Object.entries(request.headers).filter(([name]) => passedHeaders.test(name)));
  if (key) headers[keyHeader] = keyHeader === "authorization" ? `Bearer ${key}` : key;

  let body = await readBody(request);
  if (!route.spends) return { method, url, headers, body, model: undefined, spends: false };
  const { data } = Body.safeParse(parseJson(body.toString()));
  if (!data) throw new Rejection(400, "The request's body is not a model call in JSON.");
  // These streams state their usage only when asked.
  if (data.stream && path.endsWith("/completions")) {
    body = Buffer.from(JSON.stringify({ ...data, stream_options: { ...data.stream_options, include_usage: true } }));
  }
  return { method, url, headers, body, model: route.model ?? data.model, spends: true };
}

/** The key goes where the tool put the token, since compatible endpoints differ in which header they read. */
function headerWithToken(request: IncomingMessage, query: URLSearchParams, token: string): string | undefined {
  const isToken = (value: unknown): boolean => sha256(String(value).replace(/^Bearer /i, "")) === sha256(token);
  if (isToken(query.get("key"))) return "x-goog-api-key";
  return keyHeaders.find((name) => isToken(request.headers[name]));
}

async function readBody(request: IncomingMessage): Promise<Buffer> {
  const stream = decoded(request);
  if (!stream) throw new Rejection(415, "The gateway cannot read this content encoding. Use gzip or none.");
  const body = await readAtMost(stream, maxBodyMiB * 2 ** 20).catch(() => {
    throw new Rejection(400, "The request's body could not be read.");
  });
  if (!body) throw new Rejection(413, `A model call may be at most ${maxBodyMiB} MiB.`);
  return body;
}
