import { runStatuses, type StatusTone, taskStatuses } from "../orchestrator/core/model/outcomes.ts";
import type { RunRow } from "../store/tables/runs.ts";
import { forTerminal, splitAtCode } from "../util/text.ts";
import { type Content, type Html, html } from "./html.ts";

export function tag(text: string, tone: StatusTone): Html {
  return html`<span class="tag ${tone}">${text}</span>`;
}

/** A patch in colour, for a `<pre>`. */
export function patchLines(patch: string): Content {
  return patch.split(/(?<=\n)/).map((line) => html`<span class="${patchLineTone(line)}">${line}</span>`);
}

function patchLineTone(line: string): StatusTone | null {
  if (/^(diff |index |--- |\+\+\+ |@@)/.test(line)) return "quiet";
  if (line.startsWith("+")) return "good";
  return line.startsWith("-") ? "bad" : null;
}

const statuses: Record<string, { tone: StatusTone }> = {
  ...runStatuses,
  ...taskStatuses,
  passed: { tone: "good" },
  verified: { tone: "good" },
  "not-run": { tone: "bad" },
};

/** For the status of a run, a task, a gate or an audit log. */
export function statusTone(status: string): StatusTone {
  return statuses[status]?.tone ?? "quiet";
}

export function statusTag(status: string): Html {
  return tag(status, statusTone(status));
}

/** A heading that ends in `?` marks a column that is hidden on narrow screens. */
export function table(headings: string[], rows: Content[][], whenEmpty: string): Html {
  if (rows.length === 0) return html`<p class="quiet">${whenEmpty}</p>`;
  const className = (column: number): string => (headings[column]?.endsWith("?") ? "wide" : "");
  const head = headings.map(
    (heading, column) => html`<th scope="col" class="${className(column)}">${heading.replace(/\?$/, "")}</th>`,
  );
  const body = rows.map(
    (cells) => html`<tr>${cells.map((cell, column) => html`<td class="${className(column)}">${cell}</td>`)}</tr>`,
  );
  return html`<div class="scroll"><table><thead><tr>${head}</tr></thead><tbody>${body}</tbody></table></div>`;
}

/** One row of a chart. `from` and `width` are fractions of the whole, from 0 to 1. */
export function bar(
  label: Html,
  { from = 0, width, tone }: { from?: number; width: number; tone: StatusTone },
  value: Html,
): Html {
  const percent = (fraction: number): string => `${(100 * fraction).toFixed(2)}%`;
  return html`<div class="span">${label}
    <div><div class="bar ${tone}" style="margin-left: ${percent(from)}; width: ${percent(width)}"></div></div>${value}</div>`;
}

export function time(at: string): Html {
  return html`<time datetime="${at}">${at.slice(0, 16).replace("T", " ")} UTC</time>`;
}

/** Such as `acme/web #12`. */
export function runLocation({ repository, issue, pull }: Pick<RunRow, "repository" | "issue" | "pull">): string {
  const number = issue ?? pull;
  return number ? `${repository} #${number}` : repository;
}

/** One of Divisi's sentences, with its `inline code`. */
export function sentence(text: string | null | undefined): Content {
  return splitAtCode(text ?? "").map((part) => (part.isCode ? html`<code>${part.text}</code>` : part.text));
}

export function output(label: string, text: string): Html {
  return html`<pre class="log" tabindex="0" aria-label="${label}">${forTerminal(text)}</pre>`;
}
