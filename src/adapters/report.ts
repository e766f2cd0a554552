import type * as z from "zod";
import type { FailureKind, Tokens } from "../orchestrator/core/model/values.ts";
import { clip } from "../util/text.ts";

export const maxAnswerLength: number = 16 * 1024 * 1024;

/** What a tool has said so far. However much it prints, this stays small. */
export class Report {
  /** Its last word: the plan, or what it did. */
  answer: string = "";
  tokens: Tokens | null = null;
  costUsd: number | null = null;
  /** Set it back to null when the tool recovers. */
  failure: { kind: FailureKind; reason: string; retryAfterMs?: number } | null = null;
  /** Set it with a failure that the tool's own retries cannot mend, and the tool is stopped at once. */
  hopeless: boolean = false;
  /** For a tool whose work is no change to files. `artifact` is its saved plan. */
  outcome: { artifact: Uint8Array | null } | null = null;

  /** Adds to the answer. */
  say(text: string): void {
    this.answer += text.slice(0, Math.max(0, maxAnswerLength - this.answer.length));
  }

  addTokens(tokens: Tokens): void {
    this.tokens = addTokens(this.tokens, tokens);
  }

  addCost(usd: number): void {
    this.costUsd = (this.costUsd ?? 0) + usd;
  }

  fail(kind: FailureKind, reason: string): void {
    this.failure = { kind, reason: clip(reason.trim(), 500) };
  }

  /** A failure whose kind follows from the model's HTTP status. With no status, it is `work`. */
  failWithStatus(status: number | null | undefined, reason: string): void {
    this.fail(status ? kindOfStatus(status) : "work", reason);
  }
}

/** The status at the place where a tool's client always puts it in an error event. `pattern` captures it. */
export function statusIn(message: string, pattern: RegExp): number | null {
  return Number(pattern.exec(message)?.[1]) || null;
}

export function addTokens(sum: Tokens | null, more: Tokens): Tokens {
  return {
    input: (sum?.input ?? 0) + more.input,
    cachedInput: (sum?.cachedInput ?? 0) + more.cachedInput,
    output: (sum?.output ?? 0) + more.output,
  };
}

/** For a tool whose count of input includes what was read from the cache. */
export function tokensIncludingCache(input: number, cached: number | null | undefined, output: number): Tokens {
  return { input: Math.max(0, input - (cached ?? 0)), cachedInput: cached ?? 0, output };
}

export function kindOfStatus(status: number): FailureKind {
  if (status === 401 || status === 403) return "auth";
  if (status === 402 || status === 429) return "quota";
  return status >= 500 || status === 404 || status === 408 ? "infrastructure" : "work";
}

/** A `readLine` for one JSON event a line. Other lines are skipped. The schema is made on first use. */
export function jsonEvents<Event>(
  makeSchema: () => z.ZodType<Event>,
  onEvent: (event: Event, report: Report) => void,
): (line: string, report: Report) => void {
  let schema: z.ZodType<Event> | undefined;
  return (line, report) => {
    if (!line.startsWith("{")) return;
    schema ??= makeSchema();
    const event = parseJson(schema, line);
    if (event !== null) onEvent(event, report);
  };
}

/** Null for what is missing, is not JSON, or has another shape. */
export function parseJson<Value>(schema: z.ZodType<Value>, text: string | Buffer | undefined): Value | null {
  try {
    return schema.parse(JSON.parse(String(text)));
  } catch {
    return null;
  }
}
