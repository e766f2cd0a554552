import { decide, rulesVersion } from "../orchestrator/core/decide.ts";
import { evolve } from "../orchestrator/core/evolve.ts";
import { isFact, type RunEvent } from "../orchestrator/core/model/events.ts";
import type { RunState } from "../orchestrator/core/model/state.ts";
import { clip } from "../util/text.ts";
import { canonicalJson } from "./canonical-json.ts";
import type { LogSource } from "./log-source.ts";
import { atLine, eventsOf, LogFault } from "./read-log.ts";

interface Replayed {
  run: string;
  rules: number;
  facts: number;
  decisions: number;
}

/** Feeds a log's facts to the core, and throws a `LogFault` at the first entry that the core would not have written. */
export async function replay(source: LogSource): Promise<Replayed> {
  let state: RunState | null = null;
  let due: RunEvent[] = [];
  let [facts, lines] = [0, 0];
  for await (const { line, run, event } of eventsOf(source)) {
    if (event.type === "run.requested" && event.data.rules > rulesVersion) {
      throw new LogFault(
        line,
        `The run was decided by version ${event.data.rules} of the rules. Replay it with a newer Divisi.`,
      );
    }
    if (due.length === 0 && isFact(event)) {
      due = atLine(line, () => decide(run, state, event, event.at));
      facts += 1;
    }
    const expected = due.shift();
    if (!expected)
      throw new LogFault(line, `The rules would not ${isFact(event) ? "accept" : "decide"} ${brief(event)} here.`);
    if (canonicalJson(expected) !== canonicalJson(event)) {
      throw new LogFault(line, `The log has ${brief(event)}, where the rules decide ${brief(expected)}.`);
    }
    state = evolve(run, state, event);
    lines = line;
  }
  if (!state?.seal) throw new LogFault(lines + 1, "The log ends before its seal.");
  return { run: state.id, rules: state.terms.rules, facts, decisions: lines - facts };
}

function brief({ type, data }: RunEvent): string {
  return `${type} ${clip(JSON.stringify(data), 400, "…")}`;
}
