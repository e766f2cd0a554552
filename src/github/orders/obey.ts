import { runStatus } from "../../orchestrator/core/views.ts";
import { messageOf, type Problem, UserError } from "../../util/errors.ts";
import { diagnose } from "../api/faults.ts";
import { problemText } from "../messages/words.ts";
import { isAsked, type Trigger } from "../webhooks/events.ts";
import type { Visit } from "../webhooks/visit.ts";
import { answer, ifWithdrawn, pointTo, react, refuse, waitBehind } from "./answers.ts";
import { forwardToPull } from "./forward.ts";
import { isHandled, markHandled } from "./handled.ts";
import { type Intent, intentOf } from "./intent.ts";
import { obstacleTo } from "./obstacle.ts";
import type { Order, Reply } from "./order.ts";
import { readPlace } from "./place.ts";
import { waitTurn } from "./turns.ts";

/** The one way from a trigger to a command: once, by someone with write access, and in its turn. */
export async function obey(visit: Visit, trigger: Trigger, isLastTry: boolean): Promise<void> {
  if (trigger.number === 0) return forwardToPull(visit, trigger);
  if (await isHandled(visit.store, trigger)) return;
  const intent = await intentOf(visit, trigger);
  if (!intent) return;
  // CI is nobody: `autoFix` in the base's settings is the authority for what its failure starts.
  if (trigger.kind !== "ci-failed" && !(await visit.canWrite(trigger.sender))) {
    if (isAsked(trigger)) await refuse(visit, trigger);
    return;
  }

  const reacting = react(visit, trigger);
  try {
    const reply = await carryOut(visit, trigger, intent).catch((error: unknown) => {
      if (!isAsked(trigger)) throw error;
      return { answer: `**Nothing was done.** ${problemText(problemOf(error, isLastTry))}` };
    });
    if (reply === "waits") return await waitTurn(visit.store, trigger);
    if (reply !== "done") await answer(visit, trigger, "answer", reply.answer);
    await markHandled(visit.store, trigger);
  } finally {
    await reacting;
  }
}

async function carryOut(visit: Visit, trigger: Trigger, intent: Intent): Promise<Reply> {
  const { command, words } = intent();
  const order: Order = { ...visit, ...words, trigger, command, place: await readPlace(visit, trigger) };
  if (command.timing === "at-once") return command.act(order);

  const withdrawn = await ifWithdrawn(order);
  if (withdrawn) return withdrawn;
  const obstacle = obstacleTo(order);
  if (obstacle && !isAsked(trigger)) return "done";
  if (obstacle) throw new UserError(obstacle);

  const { active, pull } = order.place;
  if (!active || (command.timing === "replacing" && runStatus(active) === "awaiting-approval"))
    return command.act(order);
  if (active.cancel || !isAsked(trigger)) return "waits";
  return pull && !command.isDoneBy?.(active, order) ? waitBehind(order, active) : pointTo(active);
}

/** Throws a passing fault, so that the job is tried again, until its last try. */
function problemOf(error: unknown, isLastTry: boolean): Problem {
  const diagnosis = diagnose(error);
  if (diagnosis.kind === "lasting") return diagnosis.problem;
  if (!isLastTry) throw error;
  return {
    cause: `It kept failing: ${messageOf(error)}`,
    remedy: "Ask again later. The operator's log has the details.",
  };
}
