import * as z from "zod";
import { Request } from "../../orchestrator/core/model/request.ts";
import { readJsonBlob } from "../../orchestrator/runtime/blobs.ts";
import { sha256 } from "../../util/digest.ts";
import { ensureComment } from "../api/comments.ts";
import type { Delivery } from "../delivery.ts";
import { planComment } from "../messages/plan.ts";
import { statusComment } from "../messages/status.ts";
import { waitsOf } from "../messages/waits.ts";
import type { Context } from "./context.ts";

/** Brings the run's status comment up to date, and asks for approval when the run waits for it. */
export async function showProgress(context: Context): Promise<void> {
  const { run, read } = context;
  // The job that publishes has the last word.
  if (run.seal) return;
  await showStatus(context, null);
  if (run.approval.status !== "waiting" || run.halt || !run.plan) return;
  await say(context, "plan", await planComment(run, read));
}

export async function showStatus(context: Context, delivery: Delivery | null): Promise<void> {
  const { run, store, url, read } = context;
  const { omissions } = await readJsonBlob(store.blobs, run.terms.request, Request);
  const waits = waitsOf(run, await store.runners.live());
  await say(context, "status", await statusComment({ run, delivery, waits, omissions, url, read }));
}

/** `digest` is of what the comment is known to say, and null while an edit is under way. */
const Said = z.object({ id: z.number(), digest: z.string().nullable() });

/** Keeps one comment of each name for the run. Saying the same again costs no request. */
export async function say({ api, store, target, run }: Context, name: string, body: string): Promise<void> {
  const key = `${name}:${run.id}`;
  const said = Said.safeParse(await store.records.get("comment", key)).data;
  const digest = sha256(body);
  if (said?.digest === digest) return;
  if (said?.digest) await store.records.put("comment", key, { ...said, digest: null });
  // The last edit reads the conversation again, and so removes a double that a late request made.
  const id = await ensureComment(api, target.number, key, body, run.seal ? undefined : said?.id);
  await store.records.put("comment", key, { id, digest });
}
