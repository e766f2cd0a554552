import { evolve } from "../../orchestrator/evolve.ts";
import type { RunEvent } from "../../orchestrator/model/events.ts";
import type { RunState } from "../../orchestrator/model/state.ts";
import { narrate } from "../../orchestrator/narrate.ts";
import type { Store } from "../../store/store.ts";
import { forTerminal } from "../../text.ts";

/** Progress goes to stderr, so that stdout holds only the result. */
export function say(text: string): void {
  process.stderr.write(`${forTerminal(text)}\n`);
}

/** Tells a run's story from its start, as it happens. */
export function followProgress(store: Store, run: string): Disposable & { sealed: Promise<RunState> } {
  let watch: Disposable | undefined;
  const sealed = new Promise<RunState>((resolve, reject) => {
    let state: RunState | null = null;
    let told = 0;
    let telling = Promise.resolve();
    const tellNews = async (): Promise<void> => {
      for (const stored of await store.events.read(run, told)) {
        const event: RunEvent = JSON.parse(stored);
        const line = narrate(state, event);
        if (line) say(line);
        state = evolve(run, state, event);
        told += 1;
      }
      if (state?.seal) resolve(state);
    };
    const catchUp = (changed: string): void => {
      if (changed === run) telling = telling.then(tellNews).catch(reject);
    };
    watch = store.onRunChanged(catchUp);
    catchUp(run);
  });
  return { sealed, [Symbol.dispose]: () => watch?.[Symbol.dispose]() };
}
