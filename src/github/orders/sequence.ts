// What lets commands act in the order in which they were given rather than delivered.
import * as z from "zod";
import type { Tables } from "../../store/store.ts";
import type { Trigger } from "../webhooks/events.ts";
import { isSameLabel } from "../webhooks/labels.ts";
import type { Order } from "./order.ts";

/** GitHub's times are only to the second, so comments also have their ids, which grow. */
const Moment = z.object({ at: z.string(), comment: z.number().nullable() });
export type Moment = z.infer<typeof Moment>;

export function momentOf(trigger: Trigger): Moment {
  return {
    at: trigger.at,
    comment: trigger.kind === "comment" && trigger.where === "conversation" ? trigger.id : null,
  };
}

/** False when their order cannot be told. */
export function isBefore(one: Moment, other: Moment): boolean {
  if (one.comment !== null && other.comment !== null) return one.comment < other.comment;
  return Date.parse(one.at) < Date.parse(other.at);
}

export function noteTrigger({ records }: Tables, run: string, trigger: Trigger): Promise<void> {
  return records.put("triggered", run, momentOf(trigger));
}

/** Whether this trigger came late: it was given before the one that started the run. */
export async function predates({ store, trigger }: Order, run: string): Promise<boolean> {
  const triggered = Moment.safeParse(await store.records.get("triggered", run)).data;
  return triggered !== undefined && isBefore(momentOf(trigger), triggered);
}

/** Withdraws the commands that were given before this one, whether they wait their turn or have yet to arrive. */
export async function noteStop({ store, place, trigger }: Order): Promise<void> {
  const last = Moment.safeParse(await store.records.get("stopped", place.key)).data;
  if (!last || !isBefore(momentOf(trigger), last)) await store.records.put("stopped", place.key, momentOf(trigger));
}

export async function isWithdrawn({ store, place, trigger, api }: Order): Promise<boolean> {
  const stop = Moment.safeParse(await store.records.get("stopped", place.key)).data;
  if (!stop) return false;
  if (trigger.kind !== "labelled" || stop.at !== trigger.at) return isBefore(momentOf(trigger), stop);
  // Within one second, only the issue itself can tell what came last.
  const { state, labels } = (await api.octokit.rest.issues.get({ ...api.name, issue_number: trigger.number })).data;
  const names = labels.map((label) => (typeof label === "string" ? label : (label.name ?? "")));
  return state !== "open" || !names.some((name) => isSameLabel(name, trigger.label));
}
