// A description is shared with people and with the repository's template. Divisi writes only between its markers.

import MarkdownIt from "markdown-it";
import { withoutClosing } from "../../util/mentions.ts";
import { clip, paragraphs } from "../../util/text.ts";
import { marker } from "../api/comments.ts";
import { clipMarkdown } from "../api/outgoing.ts";

export type Sections = Record<"attention" | "changes" | "testing" | "issue", string>;
type Name = keyof Sections;

const order: Name[] = ["attention", "changes", "testing", "issue"];
const maxCharacters = 65_000;
const maxTemplateBytes = 20_000;

/** The headings of a template under which each section belongs, in the order in which they are assigned. */
const headings: [Name, RegExp][] = [
  ["testing", /\btest|verif|validat/i],
  ["issue", /\bissues?\b|ticket|related/i],
  ["changes", /^(?!.*\b(?:type|kind|breaking)\b).*(?:summary|description|overview|changes|\bwhat\b)/i],
];

/** The template with an empty slot for each section that it has a heading for. Its checkboxes are for people to tick. */
export function addSectionSlots(template: string): string {
  const text = withoutClosing(clip(template, maxTemplateBytes)).replace(/\r\n?/g, "\n");
  const lines = text.split("\n");
  const tokens = new MarkdownIt({ html: true }).parse(text, {});
  const free = tokens.flatMap(({ type, map, level }, index) =>
    type === "heading_open" && map && level === 0
      ? [{ line: map[1] - 1, title: tokens[index + 1]?.content ?? "" }]
      : [],
  );
  for (const [name, pattern] of headings) {
    const index = free.findIndex(({ title }) => pattern.test(title));
    for (const { line } of index < 0 ? [] : free.splice(index, 1)) lines[line] += `\n\n${withMarkers(name, "")}\n`;
  }
  return lines.join("\n").trim();
}

/**
 * The description with these sections, and everything else as it was. A line that a person put between the markers is
 * moved below them; `isOurs` tells such a line from Divisi's own.
 */
export function fillSections(body: string, sections: Sections, isOurs: (line: string) => boolean): string {
  let result = body;
  for (const name of order) {
    result = result.replace(slotPattern(name), (_, inside: string) => {
      const theirs = inside.split(/\r?\n/).filter((line) => line.trim() !== "" && !isOurs(line));
      return paragraphs(withMarkers(name, ""), theirs.join("\n"));
    });
  }
  const missingSlots = (wanted: Name[]): string[] =>
    wanted.filter((name) => !slotPattern(name).test(result)).map((name) => withMarkers(name, ""));
  result = paragraphs(...missingSlots(["attention", "changes"]), result, ...missingSlots(["testing", "issue"]));

  // The short sections go first, and no section takes more than its share of the room that people have left.
  let room = maxCharacters - [...result].length;
  for (const [index, name] of (["issue", "testing", "attention", "changes"] as const).entries()) {
    const text =
      room < 100 ? "" : clipMarkdown(sections[name], Math.max(100, Math.floor(room / (order.length - index))));
    room -= text.length;
    result = result.replace(slotPattern(name), () => withMarkers(name, text));
  }
  return result;
}

function withMarkers(name: Name, text: string): string {
  return [marker(name), text && `\n${text}\n`, marker(`/${name}`)].filter(Boolean).join("\n");
}

/** A start marker whose end was deleted must not take people's text with it, so a slot holds no other marker. */
function slotPattern(name: Name): RegExp {
  return new RegExp(`${marker(name)}((?:(?!<!-- divisi:)[^])*)${marker(`/${name}`)}`);
}
