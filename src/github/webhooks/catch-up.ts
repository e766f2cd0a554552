import * as z from "zod";
import { messageOf } from "../../util/errors.ts";
import type { Worker } from "../../util/workers.ts";
import { runInBackground } from "../../util/workers.ts";
import { diagnose } from "../api/faults.ts";
import type { GitHubParts } from "../parts.ts";
import { isHeard } from "./payloads.ts";

const everyMs = 5 * 60_000;
/** GitHub delivers nothing again that is older. */
const reachMs = 3 * 24 * 3_600_000;
const maxFailures = 12;

const Attempt = z.object({
  // Ids have outgrown a JavaScript number.
  id: z.union([z.bigint(), z.number(), z.string()]).transform(String),
  guid: z.string(),
  event: z.string(),
  action: z.string().nullish(),
  delivered_at: z.string(),
  status_code: z.number(),
});
type Attempt = z.infer<typeof Attempt>;

/** For each delivery, the failed attempt that was asked for again. It stays listed even when that went well. */
const Asked = z.record(z.string(), z.string()).catch({});

/** GitHub never repeats a failed delivery by itself, so it is asked to: at start-up, and then on a timer. */
export function startCatchingUp(parts: GitHubParts): Worker {
  return runInBackground({
    work: (signal) => catchUp(parts, signal),
    everyMs,
    onError: (error) => parts.log.warn({}, `Could not ask for lost webhooks. ${messageOf(error)}`),
  });
}

async function catchUp(parts: GitHubParts, signal: AbortSignal): Promise<void> {
  const { store, log } = parts;
  const lost = await lostDeliveries(parts, signal);
  if (lost.length === 0) return;
  const before = Asked.parse(await store.records.get("catch-up", "asked"));
  const asked = Object.fromEntries(lost.flatMap(({ guid }) => (before[guid] ? [[guid, before[guid]]] : [])));
  try {
    for (const { id, guid } of lost.filter((attempt) => before[attempt.guid] !== attempt.id)) {
      if (signal.aborted) return;
      await redeliver(parts, id);
      log.info({ guid }, "Asked GitHub for a lost webhook");
      asked[guid] = id;
    }
  } finally {
    await store.records.put("catch-up", "asked", asked);
  }
}

/** The newest attempt of each delivery that matters and that never arrived, in the order in which they were first sent. */
async function lostDeliveries({ client, store }: GitHubParts, signal: AbortSignal): Promise<Attempt[]> {
  const isInReach = ({ delivered_at }: Attempt): boolean => Date.parse(delivered_at) > Date.now() - reachMs;
  const newestFirst: Attempt[] = [];
  const query = { status: "failure", per_page: 100 };
  for await (const { data } of client.app.paginate.iterator("GET /app/hook/deliveries", query)) {
    const page = z.array(Attempt).parse(data);
    newestFirst.push(...page.filter(isInReach));
    if (signal.aborted || !page.every(isInReach)) break;
  }

  const byGuid = new Map<string, Attempt[]>();
  for (const attempt of newestFirst.toReversed()) {
    const { guid, event, action } = attempt;
    if (isHeard(action ? `${event}.${action}` : event)) byGuid.set(guid, [attempt, ...(byGuid.get(guid) ?? [])]);
  }
  const lost: Attempt[] = [];
  for (const [guid, attempts] of byGuid) {
    // An older server ignores the filter, and lists successes too.
    const hasArrived = attempts.some(({ status_code }) => status_code >= 200 && status_code < 300);
    if (hasArrived || attempts.length >= maxFailures || (await store.deliveries.has(guid))) continue;
    lost.push(...attempts.slice(0, 1));
  }
  return lost;
}

async function redeliver({ client, log }: GitHubParts, id: string): Promise<void> {
  try {
    await client.app.request(`POST /app/hook/deliveries/${id}/attempts`);
  } catch (error) {
    if (diagnose(error).kind === "passing") throw error;
    log.warn({ delivery: id }, `GitHub will not deliver a webhook again. ${messageOf(error)}`);
  }
}
