import type { RunRow } from "../store/store.ts";
import { forTerminal, splitAtCode } from "../util/text.ts";
import { type Tone, tag } from "../web/components.ts";
import { type Content, type Html, html } from "../web/html.ts";

export function toneOf(status: string): Tone {
  if (["succeeded", "landed", "no-change", "passed", "verified"].includes(status)) return "good";
  if (["failed", "partial", "not-run"].includes(status)) return "bad";
  return ["planning", "running", "gating", "awaiting-approval"].includes(status) ? "busy" : "quiet";
}

export function statusTag(status: string): Html {
  return tag(status, toneOf(status));
}

/** A heading that ends in `?` marks a column that a phone leaves out. */
export function table(headings: string[], rows: Content[][], whenEmpty: string): Html {
  if (rows.length === 0) return html`<p class="quiet">${whenEmpty}</p>`;
  const kind = (column: number): string => (headings[column]?.endsWith("?") ? "wide" : "");
  const head = headings.map(
    (heading, column) => html`<th scope="col" class="${kind(column)}">${heading.replace(/\?$/, "")}</th>`,
  );
  const body = rows.map(
    (cells) => html`<tr>${cells.map((cell, column) => html`<td class="${kind(column)}">${cell}</td>`)}</tr>`,
  );
  return html`<div class="scroll"><table><thead><tr>${head}</tr></thead><tbody>${body}</tbody></table></div>`;
}

/** One row of a chart. `from` and `width` are shares of the whole, from 0 to 1. */
export function bar(
  label: Html,
  { from = 0, width, tone }: { from?: number; width: number; tone: Tone },
  figure: Html,
): Html {
  const percent = (share: number): string => `${(100 * share).toFixed(2)}%`;
  return html`<div class="span">${label}
    <div><div class="bar ${tone}" style="margin-left: ${percent(from)}; width: ${percent(width)}"></div></div>${figure}</div>`;
}

export function time(at: string): Html {
  return html`<time datetime="${at}">${at.slice(0, 16).replace("T", " ")} UTC</time>`;
}

/** Such as `acme/web #12`. */
export function placeOf({ repository, issue, pull }: Pick<RunRow, "repository" | "issue" | "pull">): string {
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
