import type { Mirror, PushResult, Remote } from "../../git/mirror.ts";
import { baseMerge } from "../../orchestrator/core/views.ts";
import { UserError } from "../../util/errors.ts";
import { type Delivery, updateDelivery } from "../delivery.ts";
import { carry } from "./carry.ts";
import type { Context } from "./context.ts";
import { findPull } from "./pull-request.ts";
import { requiresSignatures } from "./rules.ts";
import { pushSigned } from "./signing.ts";

/** Gets the run's commits onto its branch, or into a child run when the branch is no longer where the run began. */
export async function putOnBranch(context: Context, delivery: Delivery): Promise<Delivery> {
  const { run, runs, store, api } = context;
  const { branch, start } = run.terms;
  const mirror = await runs.mirror(run.id);
  const sealed = await runs.sealedCommit(run.id);
  const remote = await api.remote("write");
  const tip = await mirror.remoteTip(remote, branch);

  if (tip !== null && tip !== start.commit) {
    await mirror.fetch(async () => remote, [tip]);
    // An earlier try may have pushed without living to record it, and people may have built on that since.
    const head = delivery.signedAs[sealed] ?? sealed;
    if (await mirror.isAncestor(head, tip)) return updateDelivery(store, run.id, { head });
  }
  await refuseIfGone(context, tip);
  // This includes a branch that was wound back: a push would succeed, and bring back what a person took out.
  if (tip !== null && tip !== start.commit) return carry(context, { onto: await mirror.revision(tip) });

  const pushed = await push(context, { mirror, remote, sealed, isNew: tip === null });
  if (pushed.result === "pushed") return updateDelivery(store, run.id, { head: pushed.head });
  if (pushed.result === "moved") throw new Error(`The branch ${branch} moved during the push.`);
  const base = isAboutWorkflows(pushed.message) && (await unmergedBaseTip(context, mirror, remote));
  if (base) return carry(context, { onto: start, base });
  throw pushRefusal(branch, pushed.message);
}

async function push(
  context: Context,
  { mirror, remote, sealed, isNew }: { mirror: Mirror; remote: Remote; sealed: string; isNew: boolean },
): Promise<Exclude<PushResult, { result: "pushed" }> | { result: "pushed"; head: string }> {
  const { api, run, settings } = context;
  const { branch, base } = run.terms;
  const maySign = !settings.signing;
  if (!maySign || !(await requiresSignatures(api, [branch, base.branch ?? branch]))) {
    const pushed = await mirror.push(remote, sealed, branch);
    if (pushed.result === "pushed") return { result: "pushed", head: sealed };
    // Classic branch protection is not among the rules that an App can read.
    if (!maySign || pushed.result === "moved" || !/verified signatures/i.test(pushed.message)) return pushed;
  }
  return pushSigned(context, mirror, sealed, isNew);
}

/** A push would bring back the branch of a pull request that people have finished with. */
async function refuseIfGone(context: Context, tip: string | null): Promise<void> {
  const pull = await findPull(context);
  if (!pull || (pull.isOpen && tip !== null)) return;
  if (pull.isMerged) {
    throw new UserError({
      cause: `Pull request ${pull.number} was merged while the run worked.`,
      remedy: "Ask for this work again on an issue.",
    });
  }
  throw new UserError({
    cause: `Pull request ${pull.number} was closed, or its branch deleted, while the run worked.`,
    remedy: "Reopen it if you still want this work.",
  });
}

function isAboutWorkflows(message: string): boolean {
  return /refusing to allow a GitHub App to create or update workflow/.test(message);
}

/** GitHub may refuse a branch that changed no workflow, if its base has changed one since. That is cured once. */
async function unmergedBaseTip({ run }: Context, mirror: Mirror, remote: Remote): Promise<string | null> {
  const { base, command } = run.terms;
  if (!base.branch || (command === "carry" && baseMerge(run))) return null;
  const tip = await mirror.remoteTip(remote, base.branch);
  if (!tip) return null;
  await mirror.fetch(async () => remote, [tip]);
  return (await mirror.isAncestor(tip, run.tip.commit)) ? null : tip;
}

function pushRefusal(branch: string, message: string): UserError {
  const cause = `GitHub refused the push to \`${branch}\`: ${message}`;
  if (isAboutWorkflows(message)) {
    return new UserError({
      cause,
      remedy:
        "The branch's workflows differ from the base's. Merge the base yourself, or grant the App `workflows=write`.",
    });
  }
  if (/GH0(?:06|13)|rule|protected/i.test(message)) {
    return new UserError({ cause, remedy: "Add the App to that rule's bypass list, or leave this branch out of it." });
  }
  return new UserError({ cause, remedy: "Check that the App is installed here, with `contents=write`." });
}
