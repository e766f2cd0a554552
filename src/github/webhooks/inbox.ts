import { ZodError } from "zod";
import type { Lease } from "../../store/queue.ts";
import { messageOf } from "../../util/errors.ts";
import type { Worker } from "../../util/workers.ts";
import { combineWorkers } from "../../util/workers.ts";
import { diagnose, retryDelayMs } from "../api/faults.ts";
import { obey } from "../orders/obey.ts";
import { callNextTurn, takeTurns } from "../orders/turns.ts";
import type { GitHubParts } from "../parts.ts";
import { startPublisher } from "../publish/publisher.ts";
import { conversationOf, InboxEvent, inboxJob, repositoryOf } from "./events.ts";
import { createLabel, Labels } from "./labels.ts";
import { eventsOf, type Webhook } from "./payloads.ts";
import { releaseIfClosed } from "./release.ts";
import { checkSettings } from "./settings-check.ts";
import { type Visit, visitOf } from "./visit.ts";

export interface Inbox {
  /** Stores what a genuine webhook asks for, once however often it comes. It sends no request. */
  accept(webhook: Webhook): Promise<void>;
  /** Acts on what is stored, and publishes what comes of it. */
  start(): Promise<Worker>;
}

const concurrency = 8;
/** About an hour. */
const maxRetries = 20;

export function createInbox(parts: GitHubParts, appId: number): Inbox {
  const { store, settings, log } = parts;
  const labels = new Labels(settings);

  function wanted(webhook: Webhook): InboxEvent[] {
    try {
      return eventsOf(webhook, appId)
        .filter((event) => settings.serves(repositoryOf(event)))
        .filter((event) => !("label" in event) || labels.mayTrigger(repositoryOf(event), event.label));
    } catch (error) {
      if (!(error instanceof ZodError)) throw error;
      log.warn({ guid: webhook.guid, event: webhook.name, issues: error.issues }, "A webhook was not understood");
      return [];
    }
  }

  async function accept(webhook: Webhook): Promise<void> {
    const events = wanted(webhook);
    if (events.length === 0) return;
    try {
      await store.transaction(async ({ deliveries, jobs }) => {
        if (await deliveries.add(webhook.guid)) for (const event of events) await jobs.send(inboxJob(event));
      });
    } catch (err) {
      log.error({ err, guid: webhook.guid }, "A webhook could not be stored");
      throw err;
    }
  }

  async function work(lease: Lease): Promise<void> {
    const event = InboxEvent.parse(lease.payload);
    const isLastTry = lease.retries >= maxRetries;
    try {
      await handle(visitOf(parts, labels, event, lease.signal), event, isLastTry);
    } catch (error) {
      if (lease.signal.aborted) return;
      const diagnosis = diagnose(error);
      const fields = { conversation: conversationOf(event), event: event.kind, fault: diagnosis.kind };
      if (diagnosis.kind === "passing" && !isLastTry) {
        log.warn(fields, `A webhook will be tried again. ${messageOf(error)}`);
        await lease.retry(retryDelayMs(diagnosis, lease.retries));
      } else {
        const reason = diagnosis.kind === "lasting" ? Object.values(diagnosis.problem).join(" ") : messageOf(error);
        log.error(fields, `A webhook could not be acted on. ${reason}`);
      }
    }
  }

  return {
    accept,
    async start(): Promise<Worker> {
      const workers = [
        await store.queue().work({ lane: "inbox", concurrency }, work),
        await startPublisher({ ...parts, onDelivered: (run) => callNextTurn(store, run) }),
      ];
      return combineWorkers(workers);
    },
  };
}

function handle(visit: Visit, event: InboxEvent, isLastTry: boolean): Promise<void> {
  switch (event.kind) {
    case "check-settings":
      return checkSettings(visit, event);
    case "release":
      return releaseIfClosed(visit, event.number);
    case "create-label":
      return createLabel(visit);
    case "next-turn":
      return takeTurns(visit.store, event);
    default:
      return obey(visit, event, isLastTry);
  }
}
