// A command that waits is a record. When a run has been delivered, those that wait become jobs again, in their order.
import type { RunRow, Store, Tables } from "../../store/store.ts";
import { present, unique } from "../../util/lists.ts";
import { Address } from "../target.ts";
import { type Chore, conversationOf, inboxJob, Trigger } from "../webhooks/events.ts";
import { markHandled } from "./handled.ts";
import { momentOf } from "./sequence.ts";

const waitingKind = "waiting";

export function waitTurn({ records }: Tables, trigger: Trigger): Promise<void> {
  const { at, comment } = momentOf(trigger);
  const order = `${at}:${String(comment ?? 0).padStart(20, "0")}:${trigger.key}`;
  return records.put(waitingKind, `${conversationOf(trigger)}:${order}`, trigger);
}

/** Sent even when nothing waits yet: a command that has just seen the run in progress is ahead of it in the queue. */
export async function callNextTurn(store: Store, run: RunRow): Promise<void> {
  const { repository, issue } = run;
  const rows = issue === null ? [run] : await store.runs.list({ repository, issue });
  const address = Address.parse(run.target);
  await store.transaction(async ({ jobs }) => {
    for (const number of unique(present([issue, ...rows.map(({ pull }) => pull)]))) {
      await jobs.send(inboxJob({ kind: "next-turn", address, number }));
    }
  });
}

export async function takeTurns(store: Store, turn: Chore): Promise<void> {
  const waiting = await store.records.list(waitingKind, `${conversationOf(turn)}:`);
  if (waiting.length === 0) return;
  await store.transaction(async ({ records, jobs }) => {
    for (const { key, value } of waiting) {
      await records.delete(waitingKind, key);
      await jobs.send(inboxJob(Trigger.parse(value)));
    }
  });
}

/** What waits on these issues and pull requests. */
export async function waitingOn(
  { records }: Tables,
  conversations: string[],
): Promise<{ key: string; trigger: Trigger }[]> {
  const found = [];
  for (const conversation of conversations) found.push(...(await records.list(waitingKind, `${conversation}:`)));
  return found.map(({ key, value }) => ({ key, trigger: Trigger.parse(value) }));
}

export async function discard(tables: Tables, { key, trigger }: { key: string; trigger: Trigger }): Promise<void> {
  await tables.records.delete(waitingKind, key);
  await markHandled(tables, trigger);
}
