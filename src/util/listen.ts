import { once } from "node:events";
import type { Server } from "node:http";
import type { AddressInfo } from "node:net";
import { messageOf, UserError } from "./errors.ts";

/** Gives the address at which this machine reaches the server. `remedy` serves when the port cannot be had. */
export async function listen(server: Server, host: string, port: string, remedy: string): Promise<string> {
  try {
    await once(server.listen(Number(port), host), "listening");
  } catch (error) {
    const cause = `Divisi cannot listen on ${host}:${port} (${messageOf(error)}).`;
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
