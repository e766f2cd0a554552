import type { IncomingMessage, ServerResponse } from "node:http";

/** Answers the request and gives true, or leaves it alone and gives false. */
export type Route = (request: IncomingMessage, response: ServerResponse) => Promise<boolean>;

/** Null past the limit. */
export async function bodyOf(request: IncomingMessage, maxBytes: number): Promise<string | null> {
  if (Number(request.headers["content-length"]) > maxBytes) return null;
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of request.iterator({ destroyOnReturn: false })) {
    bytes += chunk.length;
    if (bytes > maxBytes) return null;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}
