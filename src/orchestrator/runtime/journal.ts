import { isDeepStrictEqual } from "node:util";
import { chain, type Entry } from "../../audit/chain.ts";
import type { RunRow, Tables } from "../../store/store.ts";
import type { Secrets } from "../../util/secrets.ts";
import { decide } from "../core/decide.ts";
import { stateOf } from "../core/evolve.ts";
import type { Fact, RunEvent } from "../core/model/events.ts";
import type { RunState } from "../core/model/state.ts";
import { agentCalls, costUsd, runStatus } from "../core/views.ts";
import { openWork } from "../core/work.ts";
import { jobFor } from "./jobs.ts";
import type { Forge } from "./ports.ts";
import { publicForm } from "./public-form.ts";
import type { RunReader } from "./run-reader.ts";

/** Hands facts to a run, inside the caller's transaction and at most once in it. False when all were ignored. */
export type Report = (tables: Tables, run: string, facts: Fact[]) => Promise<boolean>;

export interface JournalParts {
  reader: RunReader;
  forge(): Forge;
  secrets: Secrets;
  hmacKey: string;
}

/** The one writer of events. They are stored together with the jobs that they call for, or not at all. */
export function journal({ reader, forge, secrets, hmacKey }: JournalParts): Report {
  return async (tables, run, facts) => {
    await tables.runs.lock(run);
    const { state: before, end } = await reader.fold(tables, run);
    const at = new Date().toISOString();
    const events: RunEvent[] = [];
    const tell = (state: RunState | null, fact: Fact): RunState | null => {
      const following = decide(run, state, publicForm(fact, secrets), at);
      events.push(...following);
      return following.length > 0 ? stateOf(run, following, state) : state;
    };

    let state = facts.reduce(tell, before);
    if (state?.outcome && !state.seal) state = tell(state, await seal(tables, state));
    if (!state || events.length === 0) return false;

    const lines = chain(hmacKey, run, end, events).map((entry) => JSON.stringify(entry));
    await tables.events.append(run, end.length, lines);
    const row = summaryOf(state, at);
    if (!before || !isDeepStrictEqual(row, summaryOf(before, at))) await tables.runs.update(run, row);

    const sent = new Set(before ? openWork(before).map(({ id }) => id) : []);
    for (const work of openWork(state).filter(({ id }) => !sent.has(id))) await tables.jobs.send(jobFor(state, work));
    await forge().changed(tables, state);
    return true;
  };
}

function summaryOf(state: RunState, at: string): Pick<RunRow, "status" | "costUsd" | "sealedAt"> {
  return { status: runStatus(state), costUsd: costUsd(agentCalls(state)), sealedAt: state.seal ? at : null };
}

async function seal(tables: Tables, { terms, tip }: RunState): Promise<Fact> {
  const earlier = await tables.runs.lastSealed(terms.repository);
  const lastLine = earlier && (await tables.events.last(earlier.id));
  const entry: Entry | null = lastLine ? JSON.parse(lastLine) : null;
  return { type: "run.sealed", data: { tree: tip.tree, previous: entry && { run: entry.run, hmac: entry.hmac } } };
}
