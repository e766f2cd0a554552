/** The secrets that this process knows, so that none is stored or sent. */
export interface Secrets {
  /** A value under eight characters is ignored. Dispose of the result to forget a short-lived token. */
  add(value: string | undefined): Disposable;
  /** Replaces each, in plain and base64 form, and anything shaped like a GitHub token. */
  mask(text: string): string;
  /** The same across chunk boundaries. It holds back only what may be the start of a secret. */
  masker(): { write(chunk: string): string; end(): string };
  /** Whether the content holds a known secret. */
  foundIn(content: Uint8Array): boolean;
  /** What has been added, for a worker thread that must mask it too. */
  values(): string[];
}

const mark = "[masked]";
const minSecretLength = 8;

interface SecretsOptions {
  /** When it is off, only what was added is masked. */
  tokenShapes?: boolean;
  values?: string[];
}

export function createSecrets({ tokenShapes = true, values = [] }: SecretsOptions = {}): Secrets {
  const toKnown = (value: string): { value: string; forms: string[] } => ({
    value,
    forms: value.trim().length >= minSecretLength ? secretForms(value) : [],
  });
  const known = new Set(values.map(toKnown));
  let finder: ((text: string) => Matches) | undefined;
  const findKnown = (text: string): Matches => {
    finder ??= createFinder([...new Set([...known].flatMap(({ forms }) => forms))]);
    return finder(text);
  };
  const find = (text: string): Matches => {
    const matches = findKnown(text);
    if (tokenShapes) addTokenShapes(text, matches);
    matches.spans.sort((a, b) => a.start - b.start);
    return matches;
  };
  const mask = (text: string, from: number = 0): string => replace(text, find(text), from, text.length).masked;

  return {
    add(value: string = ""): Disposable {
      const added = toKnown(value);
      known.add(added);
      finder = undefined;
      return {
        [Symbol.dispose](): void {
          known.delete(added);
          finder = undefined;
        },
      };
    },
    mask: (text: string): string => mask(text),
    masker(): ReturnType<Secrets["masker"]> {
      // The text that may yet turn out to hold a secret, and how much of its start has been given out already.
      let kept = "";
      let released = 0;
      return {
        write(chunk: string): string {
          const text = kept + chunk;
          const matches = find(text);
          // A whole line is not held up because its last few letters may begin a wrapped secret. They stay as context.
          const isWholeLine = text.endsWith("\n") && text.length - matches.openFrom <= minSecretLength;
          const { masked, end } = replace(text, matches, released, isWholeLine ? text.length : matches.openFrom);
          // Two letters more, since what precedes a token decides whether it is one.
          const keepFrom = Math.max(0, matches.openFrom - 2);
          kept = text.slice(keepFrom);
          released = end - keepFrom;
          return masked;
        },
        end(): string {
          const masked = mask(kept, released);
          [kept, released] = ["", 0];
          return masked;
        },
      };
    },
    foundIn: (content: Uint8Array): boolean => findKnown(new TextDecoder().decode(content)).spans.length > 0,
    values: (): string[] => [...known].map(({ value }) => value),
  };
}

/** Masks the text from `from` up to `to`, or further to finish a secret. Secrets that overlap share one mark. */
function replace(text: string, { spans }: Matches, from: number, to: number): { masked: string; end: number } {
  let masked = "";
  let end = from;
  for (const span of spans) {
    if (span.start >= to) break;
    if (span.end <= end) continue;
    if (span.start >= end || masked === "") masked += text.slice(end, span.start) + mark;
    end = span.end;
  }
  return { masked: masked + text.slice(end, to), end: Math.max(end, to) };
}

/**
 * The spellings in which a secret may turn up. Line breaks are left out here and skipped by `createFinder`, which covers
 * wrapped base64 and a PEM key that is indented, escaped in JSON or given other line ends.
 */
function secretForms(value: string): string[] {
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

interface Matches {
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
function createFinder(forms: readonly string[]): (text: string) => Matches {
  // Forms are indexed by their first two letters, so most places cost one look-up.
  const byFirstPair = new Map<number, string[]>();
  const isFirstPair = new Uint8Array(2 ** 16);
  for (const form of forms) {
    // A line break may follow the first letter, and 0 stands for the end of the text.
    for (const second of new Set([form.charAt(1), "\n", "\r", "\\", "\0"])) {
      const pair = pairAt(lowBytes(form.charAt(0) + second), 0);
      byFirstPair.set(pair, [...(byFirstPair.get(pair) ?? []), form]);
      isFirstPair[pair] = 1;
    }
  }
  return (text) => {
    const matches: Matches = { spans: [], openFrom: text.length };
    const bytes = lowBytes(`${text}\0`);
    for (let start = nextPair(bytes, isFirstPair, 0); start >= 0; start = nextPair(bytes, isFirstPair, start + 1)) {
      for (const form of byFirstPair.get(pairAt(bytes, start)) ?? []) {
        const end = form[0] === text[start] ? matchEnd(text, start, form) : noMatch;
        if (end === unfinished) matches.openFrom = Math.min(matches.openFrom, start);
        else if (end !== noMatch) matches.spans.push({ start, end });
      }
    }
    return matches;
  };
}

/** One for each letter. They are several times faster to read than a string. */
function lowBytes(text: string): Uint8Array {
  return Buffer.from(text, "latin1");
}

function pairAt(bytes: Uint8Array, at: number): number {
  return ((bytes[at] ?? 0) << 8) | (bytes[at + 1] ?? 0);
}

function nextPair(bytes: Uint8Array, isWanted: Uint8Array, from: number): number {
  for (let at = from, last = bytes.length - 1; at < last; at++) if (isWanted[pairAt(bytes, at)] === 1) return at;
  return -1;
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
const minTokenLength = 36;

/** Adds whatever is shaped like a GitHub token. */
function addTokenShapes(text: string, matches: Matches): void {
  for (let start = matches.openFrom - 1; start >= Math.max(0, text.length - 10); start--) {
    if (tokenPrefixes.some((prefix) => prefix.startsWith(text.slice(start)))) matches.openFrom = start;
  }
  for (const { 0: match, index: start } of text.matchAll(token)) {
    if (start + match.length === text.length) matches.openFrom = Math.min(matches.openFrom, start);
    const { length } = match.endsWith(".") ? match.slice(0, -1) : match;
    if (length >= minTokenLength) matches.spans.push({ start, end: start + length });
  }
}
