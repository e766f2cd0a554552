import { setImmediate as afterPendingRequests } from "node:timers/promises";
import type { Store } from "../../store/store.ts";
import { type InboxEvent, inboxJob } from "./events.ts";

export interface Arrival {
  guid: string;
  events: InboxEvent[];
}

/**
 * Stores a delivery's GUID and its jobs in one transaction, unless the GUID is known. Deliveries that arrive while
 * the disk is busy share the next transaction, so that a burst costs few flushes.
 */
export function intake(store: Store): (arrival: Arrival) => Promise<void> {
  let gathering: { arrivals: Arrival[]; stored: Promise<void> } | undefined;
  let previous: Promise<unknown> = Promise.resolve();

  async function storeInTurn(arrivals: Arrival[]): Promise<void> {
    await previous;
    await afterPendingRequests();
    gathering = undefined;
    await store.transaction(async ({ deliveries, jobs }) => {
      for (const { guid, events } of arrivals) {
        if (await deliveries.add(guid)) for (const event of events) await jobs.send(inboxJob(event));
      }
    });
  }

  return (arrival: Arrival): Promise<void> => {
    if (!gathering) {
      const arrivals: Arrival[] = [];
      gathering = { arrivals, stored: storeInTurn(arrivals) };
      previous = Promise.allSettled([gathering.stored]);
    }
    gathering.arrivals.push(arrival);
    return gathering.stored;
  };
}
