import { Request } from "../../../orchestrator/core/model/request.ts";
import { readJsonBlob } from "../../../orchestrator/runtime/blobs.ts";
import { unique } from "../../../util/lists.ts";
import { dealsWith } from "../../lineage.ts";
import type { Ground } from "../../orders/ground.ts";
import type { Order } from "../../orders/order.ts";
import { requirePull } from "../../orders/place.ts";
import { heededComments } from "../../request/comments.ts";
import type { Draft } from "../../request/draft.ts";
import { addThread, type ReviewThread, readThreads, resolvedThreads } from "../../request/threads.ts";
import { type Thread, targetOf } from "../../target.ts";
import { anywhere, freeId, type Repair } from "./repair.ts";

const maxThreads = 50;

/** `hasWords`: the comment that gave the command says more. In a review or a thread, that is a point of review too. */
export async function reviewRepair(
  order: Order,
  ground: Ground,
  draft: Draft,
  hasWords: boolean,
): Promise<{ task: Repair; threads: Thread[] } | undefined> {
  const spoken = hasWords && order.trigger.kind === "comment" ? order.trigger : null;
  const open = await openThreads(order, ground, draft, spoken?.thread ?? null);
  if (open.length > maxThreads) draft.omit(`Only ${maxThreads} of ${open.length} review threads were taken up.`);
  const threads: Thread[] = [];
  for (const thread of open.slice(0, maxThreads)) threads.push(await addThread(order, order.trigger, draft, thread));
  const reviews = await addReviews(order, ground, draft);
  if (threads.length + reviews === 0 && spoken?.where !== "review") return undefined;
  const task = {
    id: freeId("fix-review", ground.lineage),
    title: "Address the review",
    description:
      "Do what the review threads and reviews in the request ask. " +
      "Your last words are posted in reply, so say briefly what you did about each.",
    files: [anywhere, ...unique(threads.map(({ path }) => path))],
  };
  return { task, threads: threads.map((thread) => ({ ...thread, task: task.id })) };
}

/** Unresolved, with a heeded comment that no landed task was given. */
async function openThreads(
  order: Order,
  ground: Ground,
  draft: Draft,
  spokenIn: number | null,
): Promise<ReviewThread[]> {
  const { api, trigger } = order;
  const { number } = requirePull(order);
  const threads = await readThreads(api, number);
  if (threads.length === 0) return [];
  const resolved = await resolvedThreads(api, number);
  const answered = answeredComments(order, ground);
  const open: ReviewThread[] = [];
  for (const thread of threads.filter(({ first }) => first.id === spokenIn || !resolved.includes(first.id))) {
    const unanswered = thread.comments.filter(({ id }) => !answered.includes(id));
    const heeded = await heededComments(order, trigger, draft, unanswered);
    if (heeded.length > 0 || thread.first.id === spokenIn) open.push(thread);
  }
  return open;
}

function answeredComments({ place }: Order, { lineage }: Ground): number[] {
  return place.rows.flatMap((row) => {
    const landed = lineage.tasks.filter(({ run, status }) => run.id === row.id && status === "landed");
    const answered = targetOf(row).threads.filter((thread) => landed.some((task) => dealsWith(task, thread)));
    return answered.flatMap(({ comments }) => comments);
  });
}

/** Adds each reviewer's standing request for changes, unless an earlier repair has landed for it. Gives how many. */
async function addReviews(order: Order, { lineage }: Ground, draft: Draft): Promise<number> {
  const { api, store, trigger } = order;
  const query = { ...api.name, pull_number: requirePull(order).number, per_page: 100 };
  const verdicts = (await api.octokit.paginate(api.octokit.rest.pulls.listReviews, query)).filter(
    ({ state }) => state !== "COMMENTED" && state !== "PENDING",
  );
  const standing = [...new Map(verdicts.map((review) => [review.user?.login, review])).values()]
    .filter(({ state, body }) => state === "CHANGES_REQUESTED" && body.trim() !== "")
    .map((review) => ({ ...review, created_at: review.submitted_at ?? "", updated_at: review.submitted_at ?? "" }));

  const done: string[] = [];
  for (const { id, status, run } of lineage.tasks) {
    if (!id.startsWith("fix-review") || status !== "landed") continue;
    done.push(...(await readJsonBlob(store.blobs, run.terms.request, Request)).context.map(({ label }) => label));
  }
  const labelOf = ({ id, user }: (typeof standing)[number]): string => `review ${id} by ${user?.login}`;
  const fresh = (await heededComments(order, trigger, draft, standing)).filter((it) => !done.includes(labelOf(it)));
  for (const review of fresh) {
    const source = { name: `a review by ${review.user?.login}`, html: async () => review.body_html };
    draft.add(labelOf(review), draft.read(review.body, source).text);
  }
  return fresh.length;
}
