import type { ApplicationFunction, Probot } from "probot";
import type { Inbox } from "./github/webhooks/inbox.ts";
import { webhookNames } from "./github/webhooks/payloads.ts";

/** GitHub waits 10 s. After 9 s Probot would answer 202 for a webhook that may never be stored. */
const deadlineMs = 8000;

/** The Probot app. Probot verifies a webhook, this stores it, and only then is GitHub answered. */
export function divisiApp(inbox: Inbox): ApplicationFunction {
  return (app: Probot): void => {
    app.on(webhookNames, ({ id, name, payload }) => inTime(inbox.accept({ guid: id, name, payload })));
  };
}

function inTime(storing: Promise<void>): Promise<void> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new Error("The store did not answer in time.")), deadlineMs);
    storing
      .then(resolve, (cause: unknown) => reject(new Error("The webhook could not be stored.", { cause })))
      .finally(() => clearTimeout(timer));
  });
}
