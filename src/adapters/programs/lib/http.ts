import { EnvHttpProxyAgent, setGlobalDispatcher } from "undici";
import { clip } from "../../../util/text.ts";
import type { Endpoint } from "../../providers.ts";
import { failureKindForStatus } from "../../report.ts";
import { ProgramFailure } from "./main.ts";

/** A sandbox reaches other hosts only through its proxy, which Node 20's `fetch` ignores. */
export function useProxy(): void {
  // No timeouts here: a remote agent may be silent for a long time, and the attempt has its own timeout.
  setGlobalDispatcher(new EnvHttpProxyAgent({ headersTimeout: 0, bodyTimeout: 0 }));
}

type WorkerClient = (method: string, path: string, body?: Uint8Array | object) => Promise<Response>;

/** Calls the operator's Worker. Any status but a success is a failure of that status's kind. */
export function workerClient(endpoint: Endpoint | null): WorkerClient {
  useProxy();
  return async (method, path, body) => {
    const isBytes = body instanceof Uint8Array;
    const response = await fetch(`${endpoint?.url}${path}`, {
      method,
      headers: {
        authorization: `Bearer ${endpoint?.key}`,
        "content-type": isBytes ? "application/octet-stream" : "application/json",
      },
      body: isBytes ? new Uint8Array(body) : JSON.stringify(body),
      redirect: "error",
    }).catch((error: Error) => {
      throw new ProgramFailure("infrastructure", `its Worker cannot be reached (${error.cause ?? error.message})`);
    });
    if (response.ok) return response;
    const reason = `its Worker answered ${response.status}: ${clip(await response.text(), 300)}`;
    throw new ProgramFailure(failureKindForStatus(response.status), reason);
  };
}
