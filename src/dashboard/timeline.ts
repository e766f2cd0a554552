import type { RunEvent } from "../orchestrator/core/model/events.ts";
import type { Round } from "../orchestrator/core/model/gate.ts";
import { hasObjections } from "../orchestrator/core/review.ts";
import { workId } from "../orchestrator/core/work.ts";

/** The time that an agent or a round of gates took. */
export interface Span {
  work: string;
  label: string;
  status: "running" | "passed" | "failed" | "stopped";
  startMs: number;
  endMs: number;
}

export function timelineSpans(events: RunEvent[], nowMs: number): Span[] {
  const spans = new Map<string, Span>();
  const taskByCandidate = new Map<number, string>();
  for (const { type, data, at } of events) {
    const atMs = Date.parse(at);
    const start = (work: string, label: string): unknown =>
      spans.set(work, { work, label, status: "running", startMs: atMs, endMs: nowMs });
    const end = (work: string, status: Span["status"]): void => {
      const span = spans.get(work);
      if (span?.status === "running") spans.set(work, { ...span, status, endMs: atMs });
      else if (span && status === "failed") spans.set(work, { ...span, status });
    };

    if (type === "run.requested") start(workId.base, "base: gates");
    else if (type === "base.gated") end(workId.base, roundStatus(data));
    else if (type === "plan.started") start(data.work, `plan: ${data.route.agent}`);
    else if (type === "attempt.started") start(data.work, `${data.task}: ${data.route.agent}`);
    else if (type === "plan.answered" || type === "attempt.finished")
      end(data.work, data.failure ? "failed" : "passed");
    else if (type === "attempt.failed") end(data.work, "failed");
    else if (type === "agent.stopped") end(data.work, "stopped");
    else if (type === "candidate.queued") taskByCandidate.set(data.candidate, data.task);
    else if (type === "gates.started")
      start(workId.gates(data.candidate), `${taskByCandidate.get(data.candidate)}: gates`);
    else if (type === "candidate.gated") end(workId.gates(data.candidate), roundStatus(data));
    else if (type === "candidate.withdrawn") end(workId.gates(data.candidate), "stopped");
    else if (type === "proof.started") start(workId.proof(data.task), `${data.task}: evidence on its tests`);
    else if (type === "proof.finished") end(workId.proof(data.task), "passed");
    else if (type === "review.started") start(data.work, `review: ${data.route.agent}`);
    else if (type === "review.answered")
      end(data.work, data.review && !hasObjections(data.review) ? "passed" : "failed");
    else if (type === "run.ended") for (const work of spans.keys()) end(work, "stopped");
  }
  return [...spans.values()];
}

function roundStatus({ verdicts }: Round): Span["status"] {
  return verdicts.every(({ result }) => result === "passed") ? "passed" : "failed";
}
