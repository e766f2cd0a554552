import { stripVTControlCharacters } from "node:util";

/** The start of the text within `maxBytes` of UTF-8, ending in `mark` when anything was cut. */
export function clip(text: string, maxBytes: number, mark: string = "… [cut]"): string {
  const bytes = Buffer.from(text);
  if (bytes.length <= maxBytes) return text;
  const end = characterStart(bytes, Math.max(0, maxBytes - Buffer.byteLength(mark)), -1);
  return bytes.toString("utf8", 0, end) + mark;
}

/** The end of the text within `maxBytes` of UTF-8, starting with `mark` when anything was cut. */
export function tail(text: string, maxBytes: number, mark: string = "[cut] …"): string {
  const bytes = Buffer.from(text);
  if (bytes.length <= maxBytes) return text;
  return mark + bytes.toString("utf8", characterStart(bytes, bytes.length - maxBytes + Buffer.byteLength(mark), 1));
}

/** A shell command for a line of progress. Of a script, only the start is shown. */
export function shortCommand(command: string): string {
  const [first = "", ...rest] = command.trim().split(/\s*\n/);
  return clip(rest.length > 0 ? `${first} …` : first, 100, "…");
}

/** The start and the end of the text within `maxBytes`. It keeps more of the end, where errors tend to be. */
export function clipMiddle(text: string, maxBytes: number): string {
  if (Buffer.byteLength(text) <= maxBytes) return text;
  const startBytes = Math.floor(maxBytes / 4);
  return clip(text, startBytes, "") + tail(text, maxBytes - startBytes, "\n[… cut …]\n");
}

function characterStart(bytes: Buffer, index: number, step: 1 | -1): number {
  let start = index;
  while (((bytes[start] ?? 0) & 0xc0) === 0x80) start += step;
  return start;
}

/** A Markdown code block that the text cannot end early. */
export function fenced(text: string, language: string = ""): string {
  const fence = "`".repeat(Math.max(3, longestBackticks(text) + 1));
  return `${fence}${language}\n${text.replace(/\n$/, "")}\n${fence}`;
}

/** Inline code that the text cannot end early. */
export function inlineCode(text: string): string {
  const ticks = "`".repeat(longestBackticks(text) + 1);
  return text === "" || text.includes("`") ? `${ticks} ${text} ${ticks}` : `${ticks}${text}${ticks}`;
}

function longestBackticks(text: string): number {
  return (text.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length), 0);
}

/** A sentence in pieces: what `inlineCode` wrote, and the text between. */
export function splitAtCode(sentence: string): { text: string; isCode: boolean }[] {
  return sentence.split(/(?<!`)(`+)(?!`)(.+?)(?<!`)\1(?!`)/s).flatMap((part, index) => {
    if (index % 3 === 1) return [];
    const isCode = index % 3 === 2;
    return { text: isCode ? part.replace(/^ (.*) $/s, "$1") : part, isCode };
  });
}

/** Names as inline code: "`a`, `b` and 3 more". */
export function listed(names: readonly string[], max: number = 10): string {
  const shown = names.slice(0, max).map(inlineCode);
  const last = names.length > max ? `${names.length - max} more` : shown.pop();
  return shown.length === 0 ? (last ?? "") : `${shown.join(", ")} and ${last}`;
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

export function formatDuration(ms: number): string {
  if (ms < 59_950) return `${Number((ms / 1000).toFixed(1))} s`;
  const minutes = Math.round(ms / 60_000);
  if (minutes < 60) return `${minutes} min`;
  return minutes % 60 === 0 ? `${minutes / 60} h` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export function formatUsd(usd: number | null): string {
  return usd === null ? "unknown" : `$${usd.toFixed(usd > 0 && usd < 0.01 ? 4 : 2)}`;
}

/** Strips whatever could move the cursor, change colours or reorder what a terminal shows. */
export function forTerminal(text: string): string {
  return stripVTControlCharacters(text).replace(/[^\P{Cc}\n\t]|\p{Bidi_Control}/gu, "");
}

/** Joins the parts that are not empty. */
export function paragraphs(...parts: (string | false | null | undefined)[]): string {
  return parts.filter(Boolean).join("\n\n");
}

/** A paragraph or a list item, on one line. */
export interface TextBlock {
  text: string;
  isItem: boolean;
}

/** A model's Markdown as paragraphs and list items, without its own line breaks or the marks of its headings. */
export function textBlocks(markdown: string): TextBlock[] {
  const itemMark = /^(?:[-*•]|\d+[.)]) +/;
  const blocks: TextBlock[] = [];
  let open: TextBlock | null = null;
  for (const line of markdown.split("\n").map((each) => each.trim())) {
    const isItem = itemMark.test(line);
    if (line === "") open = null;
    else if (/^#+ /.test(line)) {
      blocks.push({ text: line.replace(/^#+ +/, ""), isItem: false });
      open = null;
    } else if (open && !isItem) open.text += ` ${line}`;
    else {
      open = { text: line.replace(itemMark, ""), isItem };
      blocks.push(open);
    }
  }
  return blocks;
}

/** Joins blocks with an empty line between them, except within a list. */
export function joinBlocks(blocks: TextBlock[], format: (block: TextBlock) => string): string {
  const gap = (index: number): string => (blocks[index - 1]?.isItem && blocks[index]?.isItem ? "\n" : "\n\n");
  return blocks.map((block, index) => (index === 0 ? "" : gap(index)) + format(block)).join("");
}

/** Quotes any text as one shell word. */
export function shellWord(word: string): string {
  return /^[\w./=:@+-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

export function isWebAddress(text: string | undefined): text is string {
  return text !== undefined && /^https?:\/\//i.test(text) && URL.canParse(text);
}
