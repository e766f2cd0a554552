import type { Mirror, Mirrors, Remote } from "../../git/mirror.ts";
import type { BlobTable } from "../../store/store.ts";
import { BoundedMap } from "../../util/bounded-map.ts";
import { Outage, UserError } from "../../util/errors.ts";
import type { RunState } from "../core/model/state.ts";
import { mergedCommit } from "../core/views.ts";
import { readBlob } from "./blobs.ts";

/** Keeps a run's commits in this machine's mirror: the base from the forge, and the run's own from the store. */
export class Commits {
  /** For each run, what its mirror is known to hold or to be getting. */
  private readonly held = new BoundedMap<Map<string, Promise<void>>>(256);

  constructor(
    private readonly mirrors: Mirrors,
    private readonly blobs: BlobTable,
    readonly source: (run: string) => Promise<Remote>,
  ) {}

  async mirror(run: RunState): Promise<Mirror> {
    const { repository, start, base } = run.terms;
    const mirror = await this.mirrors.open(repository);
    const merged = run.tasks.flatMap(({ outline }) => mergedCommit(outline) ?? []);
    for (const commit of [start.commit, base.commit, ...merged]) {
      await this.once(run, commit, () => mirror.fetch(() => this.source(run.id), [commit]));
    }
    for (const bundle of run.bundles) {
      await this.once(run, bundle, async () => mirror.unbundle(await readBlob(this.blobs, bundle)));
    }
    return mirror;
  }

  /** A bundle that was made from this mirror needs no unpacking into it. */
  madeHere(run: RunState, bundle: string): void {
    this.heldBy(run).set(bundle, Promise.resolve());
  }

  recheck(run: RunState): void {
    this.held.delete(run.id);
  }

  /** After a fault: the mirror may be gone or damaged, so nothing is taken for granted. */
  async distrust(run: RunState, fault: unknown): Promise<void> {
    this.recheck(run);
    // Checking a large mirror takes minutes, and a fault with a known cause, such as a locked store, is not its doing.
    if (!(fault instanceof UserError || fault instanceof Outage)) await this.mirrors.repair(run.terms.repository);
  }

  /** Tries once more with a mirror that has been checked and filled again. */
  withRepair<Result>(run: RunState, use: () => Promise<Result>): Promise<Result> {
    return use().catch((fault: unknown) => this.distrust(run, fault).then(use));
  }

  private once(run: RunState, name: string, get: () => Promise<void>): Promise<void> {
    const held = this.heldBy(run);
    const getting = held.get(name) ?? get();
    held.set(name, getting);
    getting.catch(() => held.delete(name));
    return getting;
  }

  private heldBy(run: RunState): Map<string, Promise<void>> {
    const held = this.held.get(run.id) ?? new Map<string, Promise<void>>();
    this.held.set(run.id, held);
    return held;
  }
}
