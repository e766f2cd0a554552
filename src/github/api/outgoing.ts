import type { Secrets } from "../../util/secrets.ts";
import { clip } from "../../util/text.ts";

const maxBodyBytes = 60_000;
const maxTitleLength = 240;

/** The fields of a request that people will read, masked and within GitHub's limits. */
export function outgoing(fields: Record<string, unknown>, secrets: Secrets): Record<string, unknown> {
  // A description holds people's own words too, so its writer makes it fit.
  const isDescription = /\/pulls(?:\/\{pull_number\})?$/.test(String(fields.url));

  function clean(key: string, value: unknown): unknown {
    if (Array.isArray(value)) return value.map((item) => clean(key, item));
    if (typeof value === "object" && value !== null) return cleanEntries(Object.entries(value));
    if (typeof value !== "string") return value;
    const text = secrets.mask(value);
    if (key === "title") return shortTitle(text);
    if (key === "body" && isDescription) return text;
    return ["body", "summary", "text"].includes(key) ? clipMarkdown(text, maxBodyBytes) : clip(text, maxBodyBytes);
  }

  function cleanEntries(entries: [string, unknown][]): Record<string, unknown> {
    return Object.fromEntries(entries.map(([key, value]) => [key, clean(key, value)]));
  }

  return cleanEntries(Object.entries(fields).filter(([key]) => ["title", "body", "output"].includes(key)));
}

function shortTitle(title: string): string {
  const characters = [...title];
  return characters.length <= maxTitleLength ? title : `${characters.slice(0, maxTitleLength - 1).join("")}…`;
}

const cut = "\n\n… [cut to fit GitHub's limit]";

/** Markdown within `maxBytes`. It is cut between lines, since half of a code span is no longer code. */
export function clipMarkdown(markdown: string, maxBytes: number): string {
  if (Buffer.byteLength(markdown) <= maxBytes) return markdown;
  const kept: string[] = [];
  let bytes = Buffer.byteLength(cut);
  let fence = "";
  for (const line of markdown.split("\n")) {
    const ticks = /^`{3,}(?=[^`]*$)/.exec(line)?.[0] ?? "";
    const open = fence === "" ? ticks : line === fence ? "" : fence;
    bytes += Buffer.byteLength(line) + 1;
    if (bytes + open.length > maxBytes) break;
    kept.push(line);
    fence = open;
  }
  return (fence ? [...kept, fence] : kept).join("\n") + cut;
}
