// A description is shared with people and with the repository's template. Divisi writes only between its markers.

import MarkdownIt from "markdown-it";
import { withoutClosing } from "../../util/mentions.ts";
import { clip, paragraphs } from "../../util/text.ts";
import { marker } from "../api/comments.ts";
import { clipMarkdown } from "../api/outgoing.ts";

/** The markers of `attention`, `changes`, `testing` and `issue` are in released descriptions, and keep their names. */
const names = ["attention", "changes", "why", "commits", "notes", "testing", "issue", "details"] as const;
type Name = (typeof names)[number];

/** `changes` is the summary. `why` and `commits` are shown only where a template asks for them. */
export type Sections = Record<Name, string>;

const maxCharacters = 65_000;
const maxTemplateBytes = 20_000;

/** Each section goes under the first free heading that asks for it. An earlier row chooses first. */
const headings: [Name, RegExp][] = [
  ["testing", /\btest|verif|validat/i],
  ["issue", /\bissues?\b|ticket|related/i],
  ["changes", /summary|description|describe|overview/i],
  ["changes", /\bwhat\b|\bchanges\b/i],
  ["commits", /\bwhat\b.*\bchange|\bchanges\b/i],
  ["notes", /\bnotes?\b|additional|other information|anything else/i],
  ["why", /\bwhy\b|motivation|context|background/i],
];

/** These have some of the same words, but ask for what Divisi cannot know. */
const forPeople = /\b(?:types?|kind|breaking|checklist|release|changelog|screenshots?)\b/i;

/**
 * The template with an empty slot for each section that it has a heading for, and headings of Divisi's own for the
 * summary and the testing where it has none. Its checkboxes are for people to tick.
 */
export function addSectionSlots(template: string): string {
  const text = withoutClosing(clip(template, maxTemplateBytes)).replace(/\r\n?/g, "\n");
  const lines = text.split("\n");
  const free = findHeadings(text).filter(({ title }) => !forPeople.test(title));
  const placed = new Set<Name>();
  for (const [name, pattern] of headings) {
    const heading = free.find(({ title }) => pattern.test(title));
    if (!heading || placed.has(name)) continue;
    free.splice(free.indexOf(heading), 1);
    placed.add(name);
    lines[heading.line] += `\n\n${withMarkers(name, "")}\n`;
  }
  const ownHeading = (name: Name, title: string): string | false =>
    !placed.has(name) && paragraphs(`### ${title}`, withMarkers(name, ""));
  return paragraphs(ownHeading("changes", "Summary"), lines.join("\n").trim(), ownHeading("testing", "Testing"));
}

/** Many templates use a line in bold for a heading. `line` is the heading's last. */
function findHeadings(text: string): { line: number; title: string }[] {
  const tokens = new MarkdownIt({ html: true }).parse(text, {});
  return tokens.flatMap(({ type, map, level }, index) => {
    const content = tokens[index + 1]?.content ?? "";
    if (!map || level > 0) return [];
    if (type === "heading_open") return { line: map[1] - 1, title: content };
    const bold = type === "paragraph_open" && /^\*\*([^*\n]+)\*\*:?(?:\n|$)/.exec(content)?.[1];
    return bold ? { line: map[0], title: bold } : [];
  });
}

/**
 * The description with these sections, and everything else as it was. A line that a person put between the markers is
 * moved below them; `isOurs` tells such a line from Divisi's own.
 */
export function fillSections(body: string, sections: Sections, isOurs: (line: string) => boolean): string {
  let result = body;
  for (const name of names) {
    result = result.replace(slotPattern(name), (_, inside: string) => {
      const theirs = inside.split(/\r?\n/).filter((line) => line.trim() !== "" && !isOurs(line));
      return paragraphs(withMarkers(name, ""), theirs.join("\n"));
    });
  }
  result = addMissingSlots(result);

  // The short sections go first, and no section takes more than its share of the room that people have left.
  const shown = names.filter((name) => slotPattern(name).test(result));
  shown.sort((a, b) => sections[a].length - sections[b].length);
  let room = maxCharacters - [...result].length;
  for (const [index, name] of shown.entries()) {
    const share = Math.max(100, Math.floor(room / (shown.length - index)));
    const text = room < 100 ? "" : closeFolds(clipMarkdown(sections[name], share));
    room -= text.length;
    result = result.replace(slotPattern(name), () => withMarkers(name, text));
  }
  return result;
}

/** A template may have no place for a section, a person may delete one, and an older release wrote fewer. */
function addMissingSlots(body: string): string {
  const missing = (...wanted: Name[]): string[] =>
    wanted.filter((name) => !slotPattern(name).test(body)).map((name) => withMarkers(name, ""));
  const whole = paragraphs(...missing("attention", "changes"), body, ...missing("testing", "issue", "details"));
  return whole.replace(slotPattern("changes"), (summary) => paragraphs(summary, ...missing("notes")));
}

/** A fold that a cut left open would hide whatever follows it. */
function closeFolds(markdown: string): string {
  const count = (pattern: RegExp): number => markdown.match(pattern)?.length ?? 0;
  return markdown + "\n\n</details>".repeat(Math.max(0, count(/^<details>/gm) - count(/^<\/details>/gm)));
}

function withMarkers(name: Name, text: string): string {
  return [marker(name), text && `\n${text}\n`, marker(`/${name}`)].filter(Boolean).join("\n");
}

/** A start marker whose end was deleted must not take people's text with it, so a slot holds no other marker. */
function slotPattern(name: Name): RegExp {
  return new RegExp(`${marker(name)}((?:(?!<!-- divisi:)[^])*)${marker(`/${name}`)}`);
}
