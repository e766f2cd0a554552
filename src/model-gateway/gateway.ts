import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import type { ModelFormat } from "../adapters/providers.ts";
import type { Tokens } from "../orchestrator/core/model/values.ts";
import { createSecrets } from "../util/secrets.ts";
import { type Outcome, relayReply, sendError } from "./reply.ts";
import { Rejection, readRequest } from "./request.ts";
import { callUpstream } from "./upstream.ts";

interface GatewayOptions {
  format: ModelFormat;
  upstream: URL;
  key: string | undefined;
  /** Once for each call whose reply states its usage, before the tool sees that reply end. */
  onUsage(model: string, tokens: Tokens): void;
  /** A 401, 402, 403 or 429 that waiting did not cure. The tool would only retry, so the caller can stop it. */
  onRefusal(refusal: { status: number; retryAfterMs?: number }): void;
  /** Several calls in a row met a server error, or did not get through (502). */
  onOutage(outage: { status: number }): void;
}

/** One attempt's way to its model. Disposing of it ends its calls and its token. */
interface Gateway extends AsyncDisposable {
  /** Stands for `upstream`: a request for `url` + `/x` goes to `upstream` + `/x`. */
  readonly url: URL;
  readonly token: string;
  /** Of the latest model call; null before the first. 502 when the upstream was unreachable or broke off. */
  readonly lastStatus: number | null;
}

const refusals = [401, 402, 403, 429];
const serverErrorsInAnOutage = 5;
const mostConnections = 64;

export async function openGateway(options: GatewayOptions): Promise<Gateway> {
  const token = `divisi-${randomBytes(24).toString("hex")}`;
  // A model may well write something shaped like a token into a test, and that has to arrive as it is.
  const secrets = createSecrets({ tokenShapes: false });
  secrets.add(options.key);
  const inFlight = new Set<Promise<void>>();
  let lastStatus: number | null = null;
  let serverErrors = 0;

  function record({ status, retryAfterMs, midStream }: Outcome): void {
    lastStatus = status;
    serverErrors = status >= 500 ? serverErrors + 1 : 0;
    if (serverErrors === serverErrorsInAnOutage) options.onOutage({ status });
    if (refusals.includes(status) && !midStream) options.onRefusal({ status, retryAfterMs });
  }

  async function serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const toolLeft = new AbortController();
    response.once("close", () => toolLeft.abort());
    let spends = false;
    try {
      const call = await readRequest(request, { ...options, token });
      spends = call.spends;
      await relayReply(await callUpstream(call, toolLeft.signal), response, {
        format: options.format,
        secrets,
        signal: toolLeft.signal,
        onOutcome: (outcome) => spends && record(outcome),
        onUsage: (model, tokens) => spends && options.onUsage(call.model ?? model ?? "unknown", tokens),
      });
    } catch (error) {
      if (toolLeft.signal.aborted) return;
      if (error instanceof Rejection) return sendError(response, error.status, error.message);
      if (spends) record({ status: 502 });
      sendError(response, 502, `The model's endpoint, ${options.upstream.host}, did not answer.`);
    }
  }

  const server = createServer({ keepAliveTimeout: 30_000 }, (request, response) => {
    const served = serve(request, response).finally(() => inFlight.delete(served));
    inFlight.add(served);
  });
  server.maxConnections = mostConnections;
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
