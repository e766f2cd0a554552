// A run's timeline and a file's history, for `audit show` and `audit blame`.

import { describeEvent } from "../orchestrator/core/describe-event.ts";
import { evolve } from "../orchestrator/core/evolve.ts";
import type { RunEvent } from "../orchestrator/core/model/events.ts";
import type { Verdict } from "../orchestrator/core/model/gate.ts";
import type { RunState } from "../orchestrator/core/model/state.ts";
import { agentCalls, costUsd, decisiveAttempt, landedTasks, taskAgent, taskModel } from "../orchestrator/core/views.ts";
import { isInFolder } from "../util/path-matcher.ts";
import { atLine, LogError, type LogSource, readEvents } from "./log.ts";

interface History {
  state: RunState;
  events: RunEvent[];
  timeline: TimelineItem[];
}

interface TimelineItem {
  line: number;
  at: string;
  type: string;
  text: string;
  /** The run's known cost up to this point. */
  costUsd: number | null;
}

export interface FileHistory {
  run: string;
  at: string;
  request: { digest: string; by: string; approvedBy: string | null; issue: number | null; pull: number | null };
  task: string;
  title: string;
  status: string;
  agent: string | null;
  model: string | null;
  files: string[];
  tree: string;
  verdicts: Pick<Verdict, "gate" | "result" | "flaky" | "inherited">[];
}

export async function readHistory(source: LogSource): Promise<History> {
  const events: RunEvent[] = [];
  const timeline: TimelineItem[] = [];
  let state: RunState | null = null;
  for await (const { line, run, event } of readEvents(source)) {
    const text = describeEvent(state, event);
    state = atLine(line, (): RunState => evolve(run, state, event));
    events.push(event);
    if (text) timeline.push({ line, at: event.at, type: event.type, text, costUsd: costUsd(agentCalls(state)) });
  }
  if (!state) throw new LogError(1, "The log is empty.");
  return { state, events, timeline };
}

/** The run's landings that changed this file, or a file in this folder. */
export function changesTo(path: string, { state, events }: History): FileHistory[] {
  const { request: digest, by, issue, pull } = state.spec;
  const approvedBy = state.approval.status === "approved" ? state.approval.by : null;
  return landedTasks(state).flatMap((task) => {
    const { commit, tree, round, attempt } = task.landing;
    const merged = events.flatMap(({ type, data }) =>
      type === "candidate.merged" && data.commit === commit ? (data.files ?? []) : [],
    );
    const changed = attempt ? (decisiveAttempt(task)?.report?.change?.files ?? []) : merged;
    const files = changed.filter((file) => path === "" || isInFolder(file, path));
    if (files.length === 0) return [];
    return {
      run: state.id,
      at: events.find(({ type, data }) => type === "task.landed" && data.commit === commit)?.at ?? state.now,
      request: { digest, by, approvedBy, issue, pull },
      task: task.outline.id,
      title: task.outline.title,
      status: task.end?.status ?? "landed",
      agent: taskAgent(task),
      model: taskModel(state, task),
      files,
      tree,
      verdicts: round.verdicts.map(({ gate, result, flaky, inherited }) => ({
        gate,
        result,
        flaky,
        ...(inherited && { inherited }),
      })),
    };
  });
}
