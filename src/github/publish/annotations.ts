import { annotationsOf } from "../../gates/reports/annotations.ts";
import type { Round } from "../../orchestrator/core/model/gate.ts";
import type { RunState } from "../../orchestrator/core/model/state.ts";
import type { LineFailure } from "../api/check-runs.ts";
import { type Context, mirrorOf } from "./context.ts";

/** The failures of one of the run's rounds, each on its line. */
export async function lineFailures(context: Context, run: RunState, round: Round | null): Promise<LineFailure[]> {
  const red = round?.verdicts.filter(({ result }) => result === "failed") ?? [];
  const mirror = red.length > 0 && (await mirrorOf(context, run));
  if (!round || !mirror) return [];
  const paths = new Set(await mirror.tree(round.tree).paths());
  const found = red.map(async ({ gate, output, tests }) =>
    annotationsOf({
      output: await context.read(output),
      tests: tests && (await context.store.blobs.get(tests.list)),
      hasPath: (path) => paths.has(path),
    }).map(({ path, line, title, message }) => ({
      path,
      line,
      title: title || gate,
      message: message || title || gate,
    })),
  );
  return (await Promise.all(found)).flat();
}
