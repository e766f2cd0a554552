// What lets a trigger act once, however often it is delivered or tried.
import type { Tables } from "../../store/store.ts";
import { conversationOf, type Trigger } from "../webhooks/events.ts";

export async function isHandled({ records }: Tables, trigger: Trigger): Promise<boolean> {
  return (await records.get("handled", keyOf(trigger))) !== null;
}

/** In the transaction of the trigger's effect, where it has one in the store. */
export function markHandled({ records }: Tables, trigger: Trigger): Promise<void> {
  return records.put("handled", keyOf(trigger), { at: trigger.at });
}

export function keyOf(trigger: Trigger): string {
  return `${conversationOf(trigger)}:${trigger.key}`;
}
