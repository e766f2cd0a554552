// Another user of a store, for tests to race, freeze and kill. It says what it does in lines of JSON.
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { writeSync } from "node:fs";
import { tryLock } from "../../src/store/file-lock.ts";
import { openStore } from "../../src/store/open.ts";
import { becomeOwner, deadOwners } from "../../src/store/owner.ts";

const options = JSON.parse(process.argv[3] as string);
const say = (value: unknown) => writeSync(1, `${JSON.stringify(value)}\n`);
const toldToGo = () => once(process.stdin, "data");
const openAsOwner = () => openStore({ ...options, owner: becomeOwner(options.home).id });

const roles: Record<string, () => Promise<void>> = {
  async own() {
    tryLock(options.lock);
    say(becomeOwner(options.home).id);
    await toldToGo();
  },

  async look() {
    say({ dead: deadOwners(options.home), locked: tryLock(options.lock) === null });
  },

  async startOwners() {
    say("ready");
    for (let count = 0; count < 100; count++) becomeOwner(options.home);
    say("started");
    await toldToGo();
  },

  async count() {
    say("ready");
    await toldToGo();
    const store = await openStore(options);
    for (let count = 0; count < 50; count++) {
      await store.transaction(async ({ runs, records }) => {
        await runs.lock("a");
        await records.put("bot", "a", Number(await records.get("bot", "a")) + 1);
      });
    }
    await store.close();
    say("counted");
  },

  /** Holds one job until told to go on or aborted, then tries to finish it. */
  async work() {
    const store = await openAsOwner();
    await store.queue(options.localRun).work({ lane: "agents", concurrency: 1 }, async (lease) => {
      say({ took: lease.payload, number: lease.number });
      await Promise.race([toldToGo(), once(lease.signal, "abort")]);
      const { aborted } = lease.signal;
      say({ aborted, finished: await lease.finish(({ records }) => records.put("bot", "a", "theirs")) });
    });
  },

  /** Each job appends its own number to a log and sends the next. */
  async relay() {
    const store = await openAsOwner();
    await store.queue().work({ lane: "agents", concurrency: 2 }, async (lease) => {
      const step = lease.payload as number;
      const finished = await lease.finish(async ({ logs, jobs }) => {
        await logs.append("relay", "relay", `${step}`);
        await jobs.send({ lane: "agents", repository: "acme/web", payload: step + 1 });
      });
      if (finished) say(step);
    });
  },

  async stayInTransaction() {
    const store = await openStore(options);
    await store.transaction(async ({ runs, records }) => {
      await runs.lock("a");
      await records.put("bot", "a", "theirs");
      say("locked");
      await toldToGo();
    });
  },

  async fillDisk() {
    const store = await openStore(options);
    const digests: string[] = [];
    try {
      for (;;) {
        const digest = await store.transaction(async ({ events, blobs }) => {
          await events.append("a", digests.length, ["line"]);
          return blobs.put("a", "work", randomBytes(100_000));
        });
        digests.push(digest);
      }
    } catch (error) {
      const kept = (await Promise.all(digests.map(store.blobs.get))).filter(Boolean).length;
      say({ error: String(error), stored: digests.length, kept, events: (await store.events.read("a")).length });
    }
  },
};

await roles[process.argv[2] as string]?.();
