// Whatever a user, an agent or a gate wrote reaches GitHub's Markdown only through these functions.

import { stripVTControlCharacters } from "node:util";
import { invisibleBreak, neutralizeMentions, oneLine, withoutClosing } from "../../util/mentions.ts";
import { clip, fenced, inlineCode, joinBlocks, splitAtCode, tail, textBlocks } from "../../util/text.ts";

/** A sentence that keeps its `inline code` and is otherwise shown as it was written, on one line. */
export function prose(text: string, maxBytes: number = 1000): string {
  return splitAtCode(clip(oneLine(text), maxBytes))
    .map((part) => (part.isCode ? code(part.text, maxBytes) : escapeMarkdown(part.text)))
    .join("")
    .replace(/^[#+=|:-]/, "\\$&")
    .replace(/^(\d+)([.)])(?= |$)/, "$1\\$2");
}

/** An agent's words as paragraphs and lists. */
export function passage(text: string, maxBytes: number): string {
  const blocks = textBlocks(clip(text, maxBytes).replace(boldMarks, ""));
  return joinBlocks(blocks, ({ text, isItem }) => `${isItem ? "- " : ""}${prose(text, maxBytes)}`);
}

const boldMarks = /\*\*(?=\w)|(?<=[\w:.])\*\*/g;

/** An agent's words as a quotation, line by line. */
export function quotation(text: string, maxBytes: number): string {
  return clip(text, maxBytes)
    .split("\n")
    .map((line) =>
      prose(
        line
          .replace(/^\s*[-*] /, "• ")
          .replace(/^#+ /, "")
          .replace(boldMarks, ""),
        maxBytes,
      ),
    )
    .filter(Boolean)
    .map((line) => `> ${line}`)
    .join("\n");
}

/** A quotation that keeps its code blocks, as an answer to a usage question needs. */
export function quotationWithCode(text: string, maxBytes: number): string {
  const parts = clip(text, maxBytes).split(/^ *```[^`\n]*$/m);
  const isCode = (index: number): boolean => index % 2 === 1;
  const quotedBlock = (part: string): string => output(part.replace(/^\n/, ""), maxBytes).replace(/^/gm, "> ");
  return parts
    .flatMap((part, index) =>
      isCode(index) ? quotedBlock(part) : part.split(/\n\s*\n/).map((each) => quotation(each, maxBytes)),
    )
    .filter(Boolean)
    .join("\n>\n");
}

function escapeMarkdown(text: string): string {
  return text
    .replace(/\S(?:.*\S)?/, neutralizeMentions)
    .replace(/\/(?=\/)|www(?=\.)/gi, `$&${invisibleBreak}`)
    .replace(/(?<=\S)@(?=\S)/g, `${invisibleBreak}@${invisibleBreak}`)
    .replace(/[\\`*[\]~]|\$(?![\d.]+(?![^\s,.;)]))|&(?=#|\w+;)|(?<![a-z\d])_|_(?![a-z\d])/gi, "\\$&")
    .replaceAll("<", "&lt;")
    .replaceAll(">", "&gt;");
}

/** Inline code. A squash merge may copy it into a commit message, where code does not stop a closing keyword. */
export function code(text: string, maxBytes: number = 300): string {
  return inlineCode(withoutClosing(neutralizeMarkers(clip(oneLine(text), maxBytes))));
}

/** A code block whose content can be copied back out. */
export function block(text: string, language: string = ""): string {
  return fenced(neutralizeMarkers(text), language);
}

/** The end of what a process printed, as a code block. */
export function output(text: string, maxBytes: number): string {
  const printable = stripVTControlCharacters(tail(text, maxBytes * 4))
    .replace(/\r\n?/g, "\n")
    .replace(/[^\P{Cc}\n\t]/gu, "");
  return block(tail(printable.trimEnd(), maxBytes) || "(no output)", "text");
}

/** The cells are Markdown of one line each. */
export function table(header: string[], rows: string[][]): string {
  return [header, header.map(() => "---"), ...rows]
    .map((cells) => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`)
    .join("\n");
}

/** `summary` is plain text. */
export function folded(summary: string, markdown: string): string {
  const label = neutralizeMentions(summary).replaceAll("&", "&amp;").replaceAll("<", "&lt;");
  return `<details><summary>${label}</summary>\n\n${markdown}\n\n</details>`;
}

export function bullets(items: string[], max: number = 30): string {
  const shown = items.length > max ? [...items.slice(0, max), `… and ${items.length - max} more`] : items;
  return shown.map((item) => `- ${item}`).join("\n");
}

function neutralizeMarkers(text: string): string {
  return text.replace(/<!--(?=\s*divisi:)/g, `$&${invisibleBreak}`);
}
