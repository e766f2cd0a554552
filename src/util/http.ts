import type { IncomingMessage, ServerResponse } from "node:http";
import { readAtMost } from "./streams.ts";

/** Answers the request and gives true, or leaves it alone and gives false. */
export type Route = (request: IncomingMessage, response: ServerResponse) => Promise<boolean>;

export function requestPath({ url = "" }: IncomingMessage): string {
  return url.replace(/\?.*/, "");
}

/** Null past the limit. */
export async function readBody(request: IncomingMessage, maxBytes: number): Promise<string | null> {
  if (Number(request.headers["content-length"]) > maxBytes) return null;
  return (await readAtMost(request, maxBytes))?.toString() ?? null;
}
