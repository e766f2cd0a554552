import { decide } from "../orchestrator/core/decide.ts";
import { evolve } from "../orchestrator/core/evolve.ts";
import { isFact, type RunEvent, withoutWording } from "../orchestrator/core/model/events.ts";
import type { RunState } from "../orchestrator/core/model/state.ts";
import { clip } from "../util/text.ts";
import { canonicalJson } from "./chain.ts";
import { atLine, LogError, type LogSource, readEvents } from "./log.ts";

interface Replayed {
  run: string;
  rules: number;
  facts: number;
  decisions: number;
}

/**
 * Feeds a log's facts to the rules, and throws a `LogError` at the first entry that they would not have written. The
 * wording of a decision is not compared; the HMAC and the signature protect it.
 */
export async function replay(source: LogSource): Promise<Replayed> {
  let state: RunState | null = null;
  let pending: RunEvent[] = [];
  let [facts, lines] = [0, 0];
  for await (const { line, run, event } of readEvents(source)) {
    if (pending.length === 0 && isFact(event)) {
      pending = atLine(line, () => decide(run, state, event, event.at));
      facts += 1;
    }
    const expected = pending.shift();
    if (!expected)
      throw new LogError(line, `The rules would not ${isFact(event) ? "accept" : "decide"} ${summarize(event)} here.`);
    if (canonicalJson(withoutWording(expected)) !== canonicalJson(withoutWording(event))) {
      throw new LogError(line, `The log has ${summarize(event)}, where the rules decide ${summarize(expected)}.`);
    }
    state = evolve(run, state, event);
    lines = line;
  }
  if (!state?.seal) throw new LogError(lines + 1, "The log ends before its seal.");
  return { run: state.id, rules: state.spec.rules, facts, decisions: lines - facts };
}

function summarize({ type, data }: RunEvent): string {
  return `${type} ${clip(JSON.stringify(data), 400, "…")}`;
}
