// The instructions that steered a run, as the status comment and the description show them.

import type { Instruction } from "../../orchestrator/core/model/request.ts";
import type { RunState } from "../../orchestrator/core/model/state.ts";
import { isDealtWith } from "../../orchestrator/core/steering.ts";
import { clip, paragraphs, plural } from "../../util/text.ts";
import { orchestrate, type Remark } from "./phrases.ts";
import { bullets, code, prose } from "./safe.ts";

/** Empty when the run has none to deal with. */
export function instructionsStatus(run: RunState): string {
  const lines = run.steering
    .filter(({ isDone }) => !isDone)
    .map((each) => {
      const status = isDealtWith(run, each) ? "taken up" : "open";
      return `By ${code(each.by)}, ${status}: ${prose(each.text, 500)}`;
    });
  return lines.length === 0 ? "" : paragraphs("Instructions given along the way:", bullets(lines));
}

export function instructionsBlocker(open: Instruction[]): { title: string; details: Remark[] } | null {
  if (open.length === 0) return null;
  return {
    title: `${plural(open.length, "instruction")} open`,
    details: [
      ...open.map(({ by, text }) => ({ label: "Open instruction", text: `by ${code(by)}: ${clip(text, 500)}` })),
      { label: "Next:", text: `unless a run has started by itself, ${orchestrate()} takes up open instructions.` },
    ],
  };
}
