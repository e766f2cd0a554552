// GitHub's payloads become events here. Most webhooks become none.
import * as z from "zod";
import type { InboxEvent } from "./events.ts";
import { checkReaders } from "./readers/checks.ts";
import { conversationReaders } from "./readers/conversations.ts";
import { installationReaders } from "./readers/installations.ts";

export interface Webhook {
  guid: string;
  name: string;
  payload: unknown;
}

const readers = { ...conversationReaders, ...checkReaders, ...installationReaders };
const Action = z.object({ action: z.string().optional() });

export const webhookNames = Object.keys(readers).filter(isHeard);

export function eventsOf(webhook: Webhook, appId: number): InboxEvent[] {
  const { action } = Action.parse(webhook.payload);
  const name = action ? `${webhook.name}.${action}` : webhook.name;
  if (!isHeard(name)) return [];
  return readers[name]({ ...webhook, appId }).filter((event) => event !== false);
}

/** `name` is such as `issues.labeled`. */
export function isHeard(name: string): name is keyof typeof readers {
  return Object.hasOwn(readers, name);
}
