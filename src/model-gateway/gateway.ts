import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import type { ModelFormat } from "../adapters/providers.ts";
import type { Tokens } from "../orchestrator/core/model/values.ts";
import { createSecrets } from "../util/secrets.ts";
import { RequestError, readRequest } from "./request.ts";
import { relayResponse, sendError, type UpstreamOutcome } from "./response.ts";
import { callUpstream } from "./upstream.ts";

interface GatewayOptions {
  format: ModelFormat;
  upstream: URL;
  key: string | undefined;
  /** Once for each call whose reply states its usage, before the tool sees that reply end. */
  onUsage(model: string, tokens: Tokens): void;
  /** A 401, 402, 403 or 429 that retries did not resolve. The tool would only retry, so the caller can stop it. */
  onRefusal(refusal: { status: number; retryAfterMs?: number }): void;
  /** Several calls in a row got a server error, or did not get through (502). */
  onOutage(outage: { status: number }): void;
}

/** One attempt's proxy to its model. Disposing of it ends its calls and revokes its token. */
interface Gateway extends AsyncDisposable {
  /** Stands for `upstream`: a request for `url` + `/x` goes to `upstream` + `/x`. */
  readonly url: URL;
  readonly token: string;
  /** Of the latest model call; null before the first. 502 when the upstream was unreachable or broke off. */
  readonly lastStatus: number | null;
}

const refusalStatuses = [401, 402, 403, 429];
const outageThreshold = 5;
const maxConnections = 64;

export async function openGateway(options: GatewayOptions): Promise<Gateway> {
  const token = `divisi-${randomBytes(24).toString("hex")}`;
  // A model may well write something shaped like a token into a test, and that has to arrive as it is.
  const secrets = createSecrets({ tokenShapes: false });
  secrets.add(options.key);
  const inFlight = new Set<Promise<void>>();
  let lastStatus: number | null = null;
  let serverErrors = 0;

  function record({ status, retryAfterMs, midStream }: UpstreamOutcome): void {
    lastStatus = status;
    serverErrors = status >= 500 ? serverErrors + 1 : 0;
    if (serverErrors === outageThreshold) options.onOutage({ status });
    if (refusalStatuses.includes(status) && !midStream) options.onRefusal({ status, retryAfterMs });
  }

  async function serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const disconnected = new AbortController();
    response.once("close", () => disconnected.abort());
    let billable = false;
    try {
      const call = await readRequest(request, { ...options, token });
      billable = call.billable;
      await relayResponse(await callUpstream(call, disconnected.signal), response, {
        format: options.format,
        secrets,
        signal: disconnected.signal,
        onOutcome: (outcome) => billable && record(outcome),
        onUsage: (model, tokens) => billable && options.onUsage(call.model ?? model ?? "unknown", tokens),
      });
    } catch (error) {
      if (disconnected.signal.aborted) return;
      if (error instanceof RequestError) return sendError(response, error.status, error.message);
      if (billable) record({ status: 502 });
      sendError(response, 502, `The model's endpoint, ${options.upstream.host}, did not answer.`);
    }
  }

  const server = createServer({ keepAliveTimeout: 30_000 }, (request, response) => {
    const served = serve(request, response).finally(() => inFlight.delete(served));
    inFlight.add(served);
  });
  server.maxConnections = maxConnections;
  await once(server.listen(0, "127.0.0.1"), "listening");

  return {
    url: new URL(`http://127.0.0.1:${(server.address() as AddressInfo).port}`),
    token,
    get lastStatus(): number | null {
      return lastStatus;
    },
    async [Symbol.asyncDispose](): Promise<void> {
      server.close();
      server.closeAllConnections();
      await Promise.all(inFlight);
    },
  };
}
