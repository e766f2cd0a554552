import { readHistory } from "../../audit/history.ts";
import { storedLog } from "../../audit/log.ts";
import { agentsWords } from "../../github/messages/words.ts";
import type { RunState, Task } from "../../orchestrator/core/model/state.ts";
import { currentReview, findingPlace } from "../../orchestrator/core/review.ts";
import {
  agentCalls,
  costUsd,
  decisiveAttempt,
  runStatus,
  taskAgent,
  taskStatus,
  verdictLabel,
} from "../../orchestrator/core/views.ts";
import { openWork } from "../../orchestrator/core/work.ts";
import type { Driver } from "../../orchestrator/runtime/driver.ts";
import { clip, formatDuration, formatUsd } from "../../util/text.ts";
import { bar, runLocation, sentence, statusTag, statusTone, table, time } from "../components.ts";
import { type Content, type Html, html } from "../html.ts";
import type { Page } from "../layout.ts";
import { type Span, timelineSpans } from "../timeline.ts";
import { verificationStatus } from "./audit.ts";

export async function runPage(driver: Driver, id: string): Promise<Page | null> {
  const [row, log] = [await driver.store.runs.get(id), await storedLog(driver.store, id)];
  if (!row || !log) return null;
  const { state: run, events } = await readHistory(log);
  const waitReasons = openWork(run).flatMap((work) =>
    work.kind === "wait" ? work.wait.reason : (run.delays[work.id] ?? []),
  );
  const words = agentsWords(run).map(({ label, text }) => `${label}: ${text}`);
  const heading = html`<h1>${row.title || id}</h1>
    <p>${statusTag(runStatus(run))} <span class="quiet">${runLocation(run.spec)} · by ${run.spec.by} ·
      ${time(run.startedAt)} · cost ${formatUsd(costUsd(agentCalls(run)))} ·
      <a href="/runs/${id}/audit">audit log</a> ${run.seal && (await verificationStatus(driver, log)).tag}</span></p>
    ${[run.outcome?.reason, ...words, ...waitReasons].map((reason) => reason && html`<p>${sentence(reason)}</p>`)}`;
  const tasks = table(
    ["Task", "Status", "Agent?", "Gates?", "Cost"],
    run.tasks.map((task) => taskRow(run, task)),
    "There is no plan yet.",
  );
  const sections = [
    heading,
    html`<h2>Tasks</h2>${run.tasks.length > 1 && taskGraph(run)}${tasks}`,
    reviewSection(run),
    timeline(id, timelineSpans(events, Date.now())),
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
      (verdict) =>
        html`<div class="${verdict.inherited ? "quiet" : statusTone(verdict.result)}">${verdict.gate} ${verdictLabel(verdict)}</div>`,
    ),
    formatUsd(costUsd(task.attempts)),
  ];
}

function reviewSection(run: RunState): Html | null {
  const review = currentReview(run);
  if (!review) return null;
  const criteria = review.criteria.map(({ text, met, evidence }) => [
    html`<span class="${met ? "good" : "bad"}">${met ? "met" : "not met"}</span>`,
    html`${sentence(text)}<br><span class="quiet">${sentence(evidence)}</span>`,
  ]);
  const findings = review.findings.map((finding) => [
    html`<span class="${finding.blocking ? "bad" : "quiet"}">${finding.blocking ? "blocking" : "finding"}</span>`,
    html`${sentence(finding.text)}<br><span class="quiet">${findingPlace(finding)}</span>`,
  ]);
  return html`<h2>Review</h2><p>${sentence(review.summary)}</p>
    ${table(["Verdict", "Criterion or finding"], [...criteria, ...findings], "There are no criteria and no findings.")}`;
}

function timeline(run: string, spans: Span[]): Html {
  const startMs = Math.min(...spans.map((span) => span.startMs));
  const totalMs = Math.max(1, ...spans.map(({ endMs }) => endMs - startMs));
  const rows = spans.map(({ work, label, status, ...span }) => {
    const [tone, tookMs] = [statusTone(status), span.endMs - span.startMs];
    return bar(
      html`<span><a href="/runs/${run}/work/${work}">${label}</a> ${status !== "passed" && html`<span class="${tone}">${status}</span>`}</span>`,
      { from: (span.startMs - startMs) / totalMs, width: tookMs / totalMs, tone },
      html`<span class="quiet">${formatDuration(tookMs)}</span>`,
    );
  });
  return html`<h2>Timeline</h2>${rows}`;
}

const [width, height, gapX, gapY] = [164, 48, 44, 12];

/** Each task is drawn to the right of its dependencies. */
function taskGraph(run: RunState): Html {
  const positions = new Map<Task, { x: number; y: number }>();
  const dependencies = (task: Task): Task[] =>
    run.tasks.filter(({ outline }) => task.outline.needs.includes(outline.id));
  const position = (task: Task): { x: number; y: number } => {
    const known = positions.get(task);
    if (known) return known;
    const x = Math.max(1, ...dependencies(task).map((need) => position(need).x + width + gapX));
    const next = { x, y: 1 + [...positions.values()].filter((other) => other.x === x).length * (height + gapY) };
    positions.set(task, next);
    return next;
  };

  const boxes = run.tasks.map((task) => {
    const { x, y } = position(task);
    const status = taskStatus(run, task);
    return html`<g class="${statusTone(status)}" transform="translate(${x} ${y})"><rect width="${width}" height="${height}" rx="7"/>
      <text x="12" y="20">${clip(task.outline.id, 19, "…")}</text><text x="12" y="37">${status}</text></g>`;
  });
  const lines = run.tasks.flatMap((task) =>
    dependencies(task).map((need) => {
      const [from, to] = [position(need), position(task)];
      const [startY, endY, bend] = [from.y + height / 2, to.y + height / 2, to.x - gapX / 2];
      return html`<path d="M${from.x + width} ${startY} C${bend} ${startY} ${bend} ${endY} ${to.x} ${endY} m-7 -4 l7 4 l-7 4"/>`;
    }),
  );
  const extent = (axis: "x" | "y"): number => Math.max(0, ...[...positions.values()].map((point) => point[axis])) + 2;
  return html`<div class="scroll"><svg class="graph" role="img" aria-label="The tasks and their needs, as in the table below"
    width="${extent("x") + width}" height="${extent("y") + height}">${lines}${boxes}</svg></div>`;
}
