import type { RunState } from "../../orchestrator/core/model/state.ts";
import type { Store } from "../../store/store.ts";
import { say } from "../terminal.ts";
import { Feed } from "../watch/feed.ts";

/** Tells a run's story from its start, as it happens. */
export function followProgress(store: Store, run: string): Disposable & { sealed: Promise<RunState> } {
  let watch: Disposable | undefined;
  const sealed = new Promise<RunState>((resolve, reject) => {
    const feed = new Feed(store, run);
    let telling = Promise.resolve();
    const tellNews = async (): Promise<void> => {
      for (const { text } of await feed.newEvents()) say(text);
      if (feed.state?.seal) resolve(feed.state);
    };
    const catchUp = (changed: string): void => {
      if (changed === run) telling = telling.then(tellNews).catch(reject);
    };
    watch = store.onRunChanged(catchUp);
    catchUp(run);
  });
  return { sealed, [Symbol.dispose]: () => watch?.[Symbol.dispose]() };
}
