import { tellingAttempt } from "../../orchestrator/views.ts";
import type { TaskInRun } from "../lineage.ts";
import { block, code, folded, output, paragraphs } from "../text/safe.ts";
import { command } from "../text/words.ts";
import type { Context } from "./context.ts";

const MAX_BYTES = 40_000;

/** What a task leaves for a person to apply: a held patch, or an infrastructure plan. Empty for most. */
export async function offerOf({ runs, read }: Context, { run, task }: TaskInRun): Promise<string> {
  const { id, origin } = task.outline;
  const report = tellingAttempt(task)?.report;
  if (task.end?.held && report?.change) {
    const patch = await (await runs.mirror(run.id)).patch(report.change.from, report.change.to, {
      maxBytes: MAX_BYTES,
    });
    return paragraphs(
      `The patch of ${code(id)} is held, and no gate has run on it. Read it, then apply it with \`git apply\`.`,
      folded(`${id}.patch`, block(patch, "diff")),
    );
  }
  if (!report?.outcome || !report.answer || task.end?.status !== "no-change") return "";
  const isPlan = report.outcome.artifact !== null && origin?.kind !== "apply";
  return paragraphs(
    isPlan && `${code(id)} saved an infrastructure plan. ${command(`approve ${id}`)} applies exactly that plan, once.`,
    folded(`${isPlan ? "Plan" : "Output"} of ${id}`, output(await read(report.answer), MAX_BYTES)),
  );
}
