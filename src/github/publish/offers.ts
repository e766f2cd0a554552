import { decisiveAttempt } from "../../orchestrator/core/views.ts";
import { paragraphs } from "../../util/text.ts";
import type { TaskInRun } from "../lineage.ts";
import { orchestrate } from "../messages/phrases.ts";
import { block, code, folded, output } from "../messages/safe.ts";
import type { GitHubServices } from "../services.ts";
import { findMirror, type PublishContext } from "./context.ts";

const maxOfferBytes = 40_000;

/** What a task leaves for a person to apply: a held patch, or an infrastructure plan. Empty for most. */
export async function renderManualStep(
  services: GitHubServices,
  context: PublishContext,
  { run, task }: TaskInRun,
): Promise<string> {
  const { id, origin } = task.outline;
  const report = decisiveAttempt(task)?.report;
  if (task.end?.held && report?.change) {
    const { from, to } = report.change;
    const patch = await (await findMirror(services, context, run))?.patch(from, to, { maxBytes: maxOfferBytes });
    if (!patch) return "";
    return paragraphs(
      `The patch of ${code(id)} is held, and no gate has run on it. Read it, then apply it with \`git apply\`.`,
      folded(`${id}.patch`, block(patch, "diff")),
    );
  }
  if (!report?.outcome || !report.answer || task.end?.status !== "no-change") return "";
  const isPlan = report.outcome.artifact !== null && origin?.kind !== "apply";
  return paragraphs(
    isPlan &&
      `${code(id)} saved an infrastructure plan. ${orchestrate(`approve ${id}`)} applies exactly that plan, once.`,
    folded(`${isPlan ? "Plan" : "Output"} of ${id}`, output(await context.read(report.answer), maxOfferBytes)),
  );
}
