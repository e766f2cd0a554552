import { type ChainEnd, type Entry, emptyChain } from "../../audit/chain.ts";
import type { Tables } from "../../store/store.ts";
import { BoundedMap } from "../../util/bounded-map.ts";
import { stateOf } from "../core/evolve.ts";
import type { RunEvent } from "../core/model/events.ts";
import type { RunState } from "../core/model/state.ts";

export interface Folded {
  state: RunState | null;
  end: ChainEnd;
}

/** Folds runs' stored events, reading only those that it has not seen. */
export class RunReader {
  private readonly folded = new BoundedMap<Folded>(256);
  /** Apart, so that finished runs neither fill the memory nor push out those at work. Publishing reads each several times. */
  private readonly sealed = new BoundedMap<Folded>(4);
  private readonly asked = new Map<string, Promise<Folded>>();

  constructor(private readonly store: Tables) {}

  async state(run: string): Promise<RunState> {
    const { state } = await (this.asked.get(run) ?? this.foldSoon(run));
    if (!state) throw new Error(`The store has no run ${run}.`);
    return state;
  }

  /** In a transaction, call it before appending: what it reads is remembered, and must have been committed. */
  async fold(tables: Tables, run: string): Promise<Folded> {
    const known = this.folded.get(run) ?? this.sealed.get(run) ?? { state: null, end: emptyChain };
    const entries = (await tables.events.read(run, known.end.length)).map((line): Entry & RunEvent => JSON.parse(line));
    const last = entries.at(-1);
    if (!last) return known;
    const folded = { state: stateOf(run, entries, known.state), end: { length: last.seq + 1, hmac: last.hmac } };
    if (folded.state.seal) this.folded.delete(run);
    (folded.state.seal ? this.sealed : this.folded).set(run, folded);
    return folded;
  }

  /** All of a run's jobs ask in the moment that it changes. They share one read, which begins after they have asked. */
  private foldSoon(run: string): Promise<Folded> {
    const folding = Promise.resolve().then(() => {
      this.asked.delete(run);
      return this.fold(this.store, run);
    });
    this.asked.set(run, folding);
    return folding;
  }
}
