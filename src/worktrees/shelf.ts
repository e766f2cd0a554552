import type { Trash } from "./trash.ts";

export interface Spare<Value> {
  folder: string;
  value: Value;
}

interface Held<Value> {
  key: string;
  ready: Promise<Spare<Value> | undefined>;
  idle: NodeJS.Timeout;
}

/** Below this, writing the files again is as quick as checking them. */
export const fewestFiles = 200;

const mostPerKey = 4;
const mostInAll = 12;
const idleMs = 10 * 60 * 1000;

/** A few folders that were costly to make, each for one taker. The oldest and the idle ones go. */
export class Shelf<Value> {
  readonly #held: Held<Value>[] = [];

  constructor(private readonly trash: Trash) {}

  /** `fill` makes the folder. Since a spare is never needed, it is simply not kept if that fails. */
  async put(key: string, fill: (folder: string) => Promise<Value>): Promise<void> {
    if (this.#held.filter((held) => held.key === key).length >= mostPerKey) return;
    const folder = this.trash.freshPath();
    const ready = fill(folder).then(
      (value) => ({ folder, value }),
      () => void this.trash.add(folder),
    );
    const held: Held<Value> = { key, ready, idle: setTimeout(() => this.#drop(held), idleMs).unref() };
    if (this.#held.push(held) > mostInAll) this.#drop(this.#held[0] as Held<Value>);
    await ready;
  }

  /** The folder becomes the taker's. */
  async take(key: string): Promise<Spare<Value> | undefined> {
    const held = this.#held.find((candidate) => candidate.key === key);
    return held && this.#remove(held);
  }

  close(): void {
    for (const held of [...this.#held]) void this.#remove(held);
  }

  #remove(held: Held<Value>): Held<Value>["ready"] {
    clearTimeout(held.idle);
    this.#held.splice(this.#held.indexOf(held), 1);
    return held.ready;
  }

  #drop(held: Held<Value>): void {
    void this.#remove(held).then((spare) => spare && this.trash.add(spare.folder));
  }
}
