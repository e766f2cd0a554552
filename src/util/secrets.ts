import { addTokenShapes, createFinder, type Matches, secretForms } from "./secret-forms.ts";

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
}

const mark = "[masked]";
const shortestSecret = 8;

/** With `tokenShapes` off, only what was added is masked. */
export function createSecrets({ tokenShapes = true }: { tokenShapes?: boolean } = {}): Secrets {
  const known = new Set<string[]>();
  let finder: ((text: string) => Matches) | undefined;
  const findKnown = (text: string): Matches => {
    finder ??= createFinder([...new Set([...known].flat())]);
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
    add(value: string | undefined): Disposable {
      const added = value !== undefined && value.trim().length >= shortestSecret ? secretForms(value) : [];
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
          const isWholeLine = text.endsWith("\n") && text.length - matches.openFrom <= shortestSecret;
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
