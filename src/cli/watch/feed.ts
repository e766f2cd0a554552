import { evolve } from "../../orchestrator/core/evolve.ts";
import type { RunEvent } from "../../orchestrator/core/model/events.ts";
import type { RunState } from "../../orchestrator/core/model/state.ts";
import { narrate } from "../../orchestrator/core/narrate.ts";
import type { Store } from "../../store/store.ts";

export type FeedLine =
  { kind: "event"; at: string; type: string; text: string } | { kind: "output"; work: string; text: string };

/** Reads what a run has added since the last call. */
export class Feed {
  state: RunState | null = null;
  private events = 0;
  private lastChunk = 0;
  /** Each work's last line, until it is whole. */
  private readonly unfinished = new Map<string, string>();

  constructor(
    private readonly store: Store,
    private readonly run: string,
  ) {}

  async newEvents(): Promise<FeedLine[]> {
    const stored = await this.store.events.read(this.run, this.events);
    this.events += stored.length;
    return stored.flatMap((line): FeedLine[] => {
      const event: RunEvent = JSON.parse(line);
      const text = narrate(this.state, event);
      this.state = evolve(this.run, this.state, event);
      return text ? [{ kind: "event", at: event.at, type: event.type, text }] : [];
    });
  }

  /** `isLast` also gives the lines that have no end yet. */
  async *newOutput(isLast: boolean): AsyncGenerator<FeedLine> {
    const read = (): ReturnType<Store["logs"]["read"]> => this.store.logs.read(this.run, { after: this.lastChunk });
    for (let chunks = await read(); chunks.length > 0; chunks = await read()) {
      for (const { id, work, text } of chunks) {
        const lines = ((this.unfinished.get(work) ?? "") + text).split("\n");
        this.unfinished.set(work, lines.pop() ?? "");
        this.lastChunk = id;
        yield* lines.map((line): FeedLine => ({ kind: "output", work, text: line }));
      }
    }
    for (const [work, text] of isLast ? this.unfinished : []) if (text) yield { kind: "output", work, text };
  }
}
