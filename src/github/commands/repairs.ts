// What `fix` looks for. Each finder adds its evidence to the request, and gives a task if there is work to do.
import { readJsonBlob } from "../../orchestrator/driver/blobs.ts";
import type { PlannedTask } from "../../orchestrator/model/plan.ts";
import { Request } from "../../orchestrator/model/request.ts";
import { baseMerge, mergedCommit, redGates } from "../../orchestrator/views.ts";
import { listed, tail } from "../../text.ts";
import { dealsWith, type Lineage, missingTasks } from "../lineage.ts";
import type { Ground } from "../orders/launch.ts";
import type { Order } from "../orders/order.ts";
import { openPull } from "../orders/place.ts";
import { addCiFailures } from "../request/ci.ts";
import { heededComments } from "../request/comments.ts";
import type { Draft } from "../request/draft.ts";
import { addThread, type ReviewThread, readThreads, resolvedThreads } from "../request/threads.ts";
import { type Thread, targetOf } from "../target.ts";
import { failedSetup } from "../text/failure.ts";
import { unique } from "../text/words.ts";

type Repair = Omit<PlannedTask, "needs">;

const ANYWHERE = "**";
const MOST_THREADS = 50;

export async function conflictRepair({ mirror, start, base, lineage }: Ground): Promise<Repair | undefined> {
  if (await mirror.isAncestor(base.commit, start.commit)) return undefined;
  const { conflicts } = await mirror.merge({ tip: start.commit, result: base.commit });
  const merge = lineage.runs.map(({ state }) => baseMerge(state)).findLast(Boolean);
  const unmerged = merge && !merge.landing && mergedCommit(merge.outline);
  const clashes = unmerged && !(await mirror.isAncestor(unmerged, start.commit));
  if (conflicts.length === 0 && !clashes) return undefined;
  return {
    id: freeId("fix-conflicts", lineage),
    title: "Merge the base branch",
    description: "Merge the base branch so that what both sides meant survives, and the gates pass.",
    files: [ANYWHERE, ...conflicts],
    origin: { kind: "resolve", commit: base.commit },
  };
}

/** Other CI's failures on the head, and Divisi's own red gates there. */
export async function failureRepair({ api, store }: Order, ground: Ground, draft: Draft): Promise<Repair | undefined> {
  const { start, lineage, policy } = ground;
  const checks = await addCiFailures(api, start.commit, draft);
  const gated = lineage.runs.findLast(({ state, delivery }) => (delivery.head ?? state.tip.commit) === start.commit);
  const red = gated ? redGates(gated.state).filter(({ gate }) => policy.gates.some(({ name }) => name === gate)) : [];
  const setup = gated && !gated.delivery.head ? failedSetup(gated.state) : null;
  const own = setup ? [{ gate: "set-up", output: setup.output }] : red;
  for (const { gate, output } of own) {
    const printed = output && (await store.blobs.get(output))?.toString();
    draft.add(`failing gate ${gate}`, tail(printed || "It printed nothing.", 12_000));
  }
  const failing = [...checks, ...own.map(({ gate }) => gate)];
  if (failing.length === 0) return undefined;
  return {
    id: freeId("fix-checks", lineage),
    title: "Fix the failing checks",
    description:
      `These fail on the pull request: ${listed(failing)}. Their output is in the request. ` +
      "Find the cause and mend it, without weakening a test or a check. Leave review comments to another task.",
    files: [ANYWHERE],
    ...(red.length > 0 && { signals: red.map(({ gate }) => ({ gate })) }),
  };
}

/** `hasWords`: the comment that gave the command says more. In a review or a thread, that is a point of review too. */
export async function reviewRepair(
  order: Order,
  ground: Ground,
  draft: Draft,
  hasWords: boolean,
): Promise<{ task: Repair; threads: Thread[] } | undefined> {
  const spoken = hasWords && order.trigger.kind === "comment" ? order.trigger : null;
  const open = await openThreads(order, ground, draft, spoken?.thread ?? null);
  if (open.length > MOST_THREADS) draft.omit(`Only ${MOST_THREADS} of ${open.length} review threads were taken up.`);
  const threads: Thread[] = [];
  for (const thread of open.slice(0, MOST_THREADS)) threads.push(await addThread(order, order.trigger, draft, thread));
  const reviews = await addReviews(order, ground, draft);
  if (threads.length + reviews === 0 && spoken?.where !== "review") return undefined;
  const task = {
    id: freeId("fix-review", ground.lineage),
    title: "Address the review",
    description:
      "Do what the review threads and reviews in the request ask. " +
      "Your last words are posted in reply, so say briefly what you did about each.",
    files: [ANYWHERE, ...unique(threads.map(({ path }) => path))],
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
  const { number } = openPull(order);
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
  const query = { ...api.name, pull_number: openPull(order).number, per_page: 100 };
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

/** A repair takes the place of an earlier one that did not land, which would otherwise stay missing for good. */
function freeId(stem: string, lineage: Lineage): string {
  const failedRepairs = missingTasks(lineage).filter(({ history }) =>
    history.some(({ run }) => ["fix", "auto-fix"].includes(run.terms.command)),
  );
  const taken = lineage.tasks.filter((task) => !failedRepairs.includes(task)).map(({ id }) => id.toLowerCase());
  let id = stem;
  for (let count = 2; taken.includes(id); count += 1) id = `${stem}-${count}`;
  return id;
}
