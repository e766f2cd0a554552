import { EnvHttpProxyAgent, setGlobalDispatcher } from "undici";
import { clip } from "../../../util/text.ts";
import type { Endpoint } from "../../providers.ts";
import { kindOfStatus } from "../../report.ts";
import { Failure } from "./main.ts";

/** A sandbox reaches other hosts only through its proxy, which Node 20's `fetch` ignores. */
export function useProxy(): void {
  // With no limits of its own: a remote agent may be silent for long, and the attempt has its own.
  setGlobalDispatcher(new EnvHttpProxyAgent({ headersTimeout: 0, bodyTimeout: 0 }));
}

type CallWorker = (method: string, path: string, body?: Uint8Array | object) => Promise<Response>;

/** Calls the operator's Worker. Any status but a success is a failure of that status's kind. */
export function workerAt(endpoint: Endpoint | null): CallWorker {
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
      throw new Failure("infrastructure", `its Worker cannot be reached (${error.cause ?? error.message})`);
    });
    if (response.ok) return response;
    const reason = `its Worker answered ${response.status}: ${clip(await response.text(), 300)}`;
    throw new Failure(kindOfStatus(response.status), reason);
  };
}
