import { once } from "node:events";
import type { IncomingMessage, Server, ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { errorMessage, UserError } from "./errors.ts";
import { readAtMost } from "./streams.ts";

/** Returns true if it answered the request. */
export type Route = (request: IncomingMessage, response: ServerResponse) => Promise<boolean>;

export function requestPath({ url = "" }: IncomingMessage): string {
  return url.replace(/\?.*/, "");
}

/** Null past the limit. */
export async function readBody(request: IncomingMessage, maxBytes: number): Promise<string | null> {
  if (Number(request.headers["content-length"]) > maxBytes) return null;
  return (await readAtMost(request, maxBytes))?.toString() ?? null;
}

/** Returns the URL at which this machine reaches the server. `remedy` is shown when the port is unavailable. */
export async function listen(server: Server, host: string, port: string, remedy: string): Promise<string> {
  try {
    await once(server.listen(Number(port), host), "listening");
  } catch (error) {
    const cause = `Divisi cannot listen on ${host}:${port} (${errorMessage(error)}).`;
    throw new UserError({ cause, remedy }, { cause: error });
  }
  const bound = server.address() as AddressInfo;
  if (["0.0.0.0", "::"].includes(bound.address)) return `http://127.0.0.1:${bound.port}`;
  return `http://${bound.family === "IPv6" ? `[${bound.address}]` : bound.address}:${bound.port}`;
}

/** It does not wait for open connections. */
export async function close(server: Server): Promise<void> {
  server.close().closeAllConnections();
  await once(server, "close");
}
