import { messageOf, Outage, Refusal } from "../../util/errors.ts";
import { clip } from "../../util/text.ts";
import type { Fact } from "../core/model/events.ts";
import type { RunState } from "../core/model/state.ts";
import type { WorkerServices } from "./worker.ts";

/** The pause after each fault of the machine's. After the last, the work is given up. */
const faultPausesMs = [0, 1000, 5000, 15_000, 60_000, 120_000, 300_000];
/** An outage of the forge is waited out for about a day, at the longest pause. */
const mostOutageRetries = 300;

/** Counts the faults that one piece of work meets, repairs what it can, and says what follows from each. */
export class Faults {
  constructor(
    private readonly shop: WorkerServices,
    private readonly run: RunState,
    private readonly work: string,
    private met: number,
  ) {}

  /** Without a pause, the work is given up. */
  async meet(error: unknown): Promise<{ fact: Fact; pauseMs: number | undefined }> {
    const { shop, run, work } = this;
    const waitsOn = error instanceof Outage && this.met < mostOutageRetries;
    const usualMs = faultPausesMs[this.met] ?? (waitsOn ? faultPausesMs.at(-1) : undefined);
    const pauseMs = error instanceof Refusal ? undefined : usualMs;
    this.met += 1;
    shop.log.warn({ run: run.id, work, err: error }, "Work met a fault of the machine's");
    await shop.commits.distrust(run, error);
    const data = { work, reason: clip(messageOf(error).replace(/\s+/g, " "), 500) };
    return { fact: { type: pauseMs === undefined ? "work.abandoned" : "work.delayed", data }, pauseMs };
  }
}
