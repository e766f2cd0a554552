import { readHistory } from "../../audit/history.ts";
import { storedLog } from "../../audit/log-source.ts";
import type { RunState, Task } from "../../orchestrator/core/model/state.ts";
import {
  agentCalls,
  costUsd,
  decisiveAttempt,
  runStatus,
  taskAgent,
  taskStatus,
} from "../../orchestrator/core/views.ts";
import { openWork } from "../../orchestrator/core/work.ts";
import type { Driver } from "../../orchestrator/runtime/driver.ts";
import { formatDuration, formatUsd } from "../../util/text.ts";
import { type Content, type Html, html } from "../../web/html.ts";
import type { Page } from "../frame.ts";
import { taskGraph } from "../graph.ts";
import { bar, placeOf, sentence, statusTag, table, time, toneOf } from "../parts.ts";
import { type Span, spansOf } from "../spans.ts";
import { receiptStatus } from "./audit.ts";

export async function runPage(driver: Driver, id: string): Promise<Page | null> {
  const [row, log] = [await driver.store.runs.get(id), await storedLog(driver.store, id)];
  if (!row || !log) return null;
  const { state: run, events } = await readHistory(log);
  const held = openWork(run).flatMap((work) => (work.kind === "wait" ? work.wait.reason : (run.delays[work.id] ?? [])));
  const heading = html`<h1>${row.title || id}</h1>
    <p>${statusTag(runStatus(run))} <span class="quiet">${placeOf(run.terms)} · by ${run.terms.by} ·
      ${time(run.startedAt)} · cost ${formatUsd(costUsd(agentCalls(run)))} ·
      <a href="/runs/${id}/audit">audit log</a> ${run.seal && (await receiptStatus(driver, log)).tag}</span></p>
    ${[run.outcome?.reason, ...held].map((reason) => reason && html`<p>${sentence(reason)}</p>`)}`;
  const tasks = table(
    ["Task", "Status", "Agent?", "Gates?", "Cost"],
    run.tasks.map((task) => taskRow(run, task)),
    "There is no plan yet.",
  );
  const sections = [
    heading,
    html`<h2>Tasks</h2>${run.tasks.length > 1 && taskGraph(run)}${tasks}`,
    timeline(id, spansOf(events, Date.now())),
  ];
  return { title: row.title || id, tab: "Runs", live: !run.seal, sections };
}

function taskRow(run: RunState, task: Task): Content[] {
  const { id, title, needs } = task.outline;
  const attempt = decisiveAttempt(task);
  const verdicts = (task.landing?.round ?? attempt?.round)?.verdicts ?? [];
  return [
    html`${attempt ? html`<a href="/runs/${run.id}/work/${attempt.work}">${id}</a>` : id} ${title !== id && title}
      ${needs.length > 0 && html`<span class="quiet">(needs ${needs.join(", ")})</span>`}
      ${task.end?.reason && html`<br><span class="quiet">${sentence(task.end.reason)}</span>`}`,
    statusTag(taskStatus(run, task)),
    taskAgent(task),
    verdicts.map(
      ({ gate, result, flaky }) => html`<div class="${toneOf(result)}">${gate} ${result}${flaky && " (flaky)"}</div>`,
    ),
    formatUsd(costUsd(task.attempts)),
  ];
}

function timeline(run: string, spans: Span[]): Html {
  const startMs = Math.min(...spans.map((span) => span.startMs));
  const totalMs = Math.max(1, ...spans.map(({ endMs }) => endMs - startMs));
  const rows = spans.map(({ work, label, status, ...span }) => {
    const [tone, tookMs] = [toneOf(status), span.endMs - span.startMs];
    return bar(
      html`<span><a href="/runs/${run}/work/${work}">${label}</a> ${status !== "passed" && html`<span class="${tone}">${status}</span>`}</span>`,
      { from: (span.startMs - startMs) / totalMs, width: tookMs / totalMs, tone },
      html`<span class="quiet">${formatDuration(tookMs)}</span>`,
    );
  });
  return html`<h2>Timeline</h2>${rows}`;
}
