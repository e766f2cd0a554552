/**
 * The spellings in which a secret may turn up. Line breaks are left out here and skipped by `finderOf`, which covers
 * wrapped base64 and a PEM key that is indented, escaped in JSON or given other line ends.
 */
export function secretForms(value: string): string[] {
  const secret = value.trim();
  const escaped = JSON.stringify(secret).slice(1, -1);
  const spellings = [
    secret,
    secret.replace(/-----(?:BEGIN|END) [A-Z0-9 ]+-----/g, ""),
    escaped,
    JSON.stringify(escaped).slice(1, -1),
    encodeURIComponent(Buffer.from(secret).toString()),
    ...[0, 1, 2].flatMap((offset) => base64Forms(secret, offset)),
  ];
  return spellings.map((spelling) => spelling.replace(lineBreaks, "")).filter((form) => form.length >= 4);
}

/** Only the letters that do not depend on what comes before and after the secret. */
function base64Forms(secret: string, offset: number): string[] {
  const bytes = Buffer.concat([Buffer.alloc(offset), Buffer.from(secret)]);
  return (["base64", "base64url"] as const).map((encoding) =>
    bytes.toString(encoding).slice(Math.ceil((offset * 4) / 3), Math.floor((bytes.length * 4) / 3)),
  );
}

export interface Matches {
  spans: { start: number; end: number }[];
  /** Where the earliest match begins that more text could complete; the text's length when there is none. */
  openFrom: number;
}

const lineBreaks = /(?:[\r\n]|\\{1,4}[rn])+[ \t]*/g;
const lineBreak = /(?:[\r\n]|\\{1,4}(?:[rn]|$)){1,8}[ \t]{0,64}/y;
/** What `matchEnd` gives in place of an index. */
const noMatch = -1;
const unfinished = -2;

/** One pass over a text however many forms there are, since a process may print gigabytes. */
export function createFinder(forms: readonly string[]): (text: string) => Matches {
  // Forms are indexed by the low seven bits of their first two letters, so most places cost one look-up.
  const pairOf = (first: number, second: number): number => ((first & 0x7f) << 7) | (second & 0x7f);
  const byFirstPair = new Array<string[] | undefined>(2 ** 14).fill(undefined);
  for (const form of forms) {
    // A line break may follow the first letter, and 0 stands for the end of the text.
    for (const second of new Set([form.charAt(1), "\n", "\r", "\\", "\0"])) {
      const pair = pairOf(form.charCodeAt(0), second.charCodeAt(0));
      byFirstPair[pair] = [...(byFirstPair[pair] ?? []), form];
    }
  }
  return (text) => {
    const matches: Matches = { spans: [], openFrom: text.length };
    for (let start = 0, next = text.charCodeAt(0); start < text.length; start++) {
      const first = next;
      next = start + 1 < text.length ? text.charCodeAt(start + 1) : 0;
      const candidates = byFirstPair[pairOf(first, next)];
      if (!candidates) continue;
      for (const form of candidates) {
        const end = form.charCodeAt(0) === first ? matchEnd(text, start, form) : noMatch;
        if (end === unfinished) matches.openFrom = Math.min(matches.openFrom, start);
        else if (end !== noMatch) matches.spans.push({ start, end });
      }
    }
    return matches;
  };
}

function matchEnd(text: string, start: number, form: string): number {
  let at = start + 1;
  for (let index = 1; index < form.length; index++, at++) {
    if (at >= text.length) return unfinished;
    if (text[at] === form[index]) continue;
    if (text[at] !== "\n" && text[at] !== "\r" && text[at] !== "\\") return noMatch;
    lineBreak.lastIndex = at;
    if (!lineBreak.test(text)) return noMatch;
    at = lineBreak.lastIndex;
    if (at >= text.length) return unfinished;
    if (text[at] !== form[index]) return noMatch;
  }
  return at;
}

// Not inside a word, though the letter of an escaped line break may come before it.
const token = /(?:gh[pousr]|github_pat)_(?<=(?:^|[^A-Za-z0-9]|\\[nrt])(?:gh.|github_pat)_)[\w.-]{0,1024}/g;
const tokenPrefixes = ["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"];
const shortestToken = 36;

/** Adds whatever is shaped like a GitHub token. */
export function addTokenShapes(text: string, matches: Matches): void {
  for (let start = matches.openFrom - 1; start >= Math.max(0, text.length - 10); start--) {
    if (tokenPrefixes.some((prefix) => prefix.startsWith(text.slice(start)))) matches.openFrom = start;
  }
  for (const { 0: match, index: start } of text.matchAll(token)) {
    if (start + match.length === text.length) matches.openFrom = Math.min(matches.openFrom, start);
    const { length } = match.endsWith(".") ? match.slice(0, -1) : match;
    if (length >= shortestToken) matches.spans.push({ start, end: start + length });
  }
}
