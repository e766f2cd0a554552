import { type Content, type Html, html } from "./html.ts";

export type Tone = "good" | "bad" | "busy" | "quiet";

export function tag(text: string, tone: Tone): Html {
  return html`<span class="tag ${tone}">${text}</span>`;
}

/** A patch in colour, for a `<pre>`. */
export function patchLines(patch: string): Content {
  return patch.split(/(?<=\n)/).map((line) => html`<span class="${toneOf(line)}">${line}</span>`);
}

function toneOf(line: string): Tone | null {
  if (/^(diff |index |--- |\+\+\+ |@@)/.test(line)) return "quiet";
  if (line.startsWith("+")) return "good";
  return line.startsWith("-") ? "bad" : null;
}
