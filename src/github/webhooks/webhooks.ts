import type { IncomingMessage, ServerResponse } from "node:http";
import { pino } from "pino";
import { Probot } from "probot";
import { divisiApp } from "../../app.ts";
import { UserError } from "../../util/errors.ts";
import { type Route, readBody, requestPath } from "../../util/http.ts";
import type { Log } from "../../util/log.ts";
import type { AppCredentials } from "../api/credentials.ts";
import { webhookPath } from "../setup/manifest.ts";
import type { Inbox } from "./inbox.ts";

/** GitHub sends none that is larger. */
const maxBodyBytes = 25 * 1024 * 1024;

interface WebhookParts {
  inbox: Inbox;
  credentials: AppCredentials;
  secret: string | undefined;
  log: Log;
}

/** Serves the Probot app, behind the limit on a body's size that Probot lacks. */
export async function webhookRoute({ inbox, credentials, secret, log }: WebhookParts): Promise<Route> {
  // Without one, Probot accepts whatever is signed with the word `development`.
  if (!secret?.trim()) {
    throw new UserError({
      cause: "WEBHOOK_SECRET is not set, so anyone could pass for GitHub.",
      remedy: "Run `divisi setup`, or set it to the webhook secret on the App's settings page.",
    });
  }
  const probot = new Probot({ ...credentials, secret, log: pino({ level: "silent" }), webhookPath });
  await probot.load(divisiApp(inbox));
  const middleware = await probot.getNodeMiddleware();

  return async (request: IncomingMessage, response: ServerResponse): Promise<boolean> => {
    if (requestPath(request).replace(/\/$/, "") !== webhookPath) return false;
    const body = await readBody(request, maxBodyBytes);
    if (body === null) {
      response.writeHead(413, { "content-type": "text/plain", connection: "close" }).end("The limit is 25 MB.\n");
      return true;
    }
    await middleware(Object.assign(request, { body, url: webhookPath }), response);
    if (response.statusCode === 400) {
      const guid = request.headers["x-github-delivery"]?.slice(0, 40);
      log.warn({ guid }, "A webhook was refused. If GitHub sent it, WEBHOOK_SECRET is not the App's secret");
    }
    return true;
  };
}
