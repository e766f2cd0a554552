import { agentChanges } from "./evolve/agents.ts";
import type { Changes } from "./evolve/changes.ts";
import { queueChanges } from "./evolve/queue.ts";
import { initialState, runChanges } from "./evolve/run.ts";
import type { EventType, RunEvent } from "./model/events.ts";
import type { RunState } from "./model/state.ts";
import { latest } from "./time.ts";

const changes: Changes<Exclude<EventType, "run.requested">> = { ...runChanges, ...agentChanges, ...queueChanges };

/** Folds one event into a run's state. */
export function evolve(run: string, before: RunState | null, event: RunEvent): RunState {
  if (event.type === "run.requested") return initialState(run, event.data, event.at);
  if (!before) throw new Error(`Run ${run} starts with ${event.type}, not with run.requested.`);

  const state = { ...before, now: latest(event.at, before.now) };
  const change = changes[event.type] as (state: RunState, data: unknown) => Partial<RunState>;
  return { ...state, ...change(state, event.data) };
}

export function stateOf(run: string, events: RunEvent[], before: RunState | null = null): RunState {
  const state = events.reduce<RunState | null>((folded, event) => evolve(run, folded, event), before);
  if (!state) throw new Error(`Run ${run} has no events.`);
  return state;
}
