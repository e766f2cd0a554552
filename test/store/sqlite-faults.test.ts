import { copyFileSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import Sqlite from "libsql";
import { expect, onTestFinished, test, vi } from "vitest";
import { openStore } from "../../src/store/open.ts";
import { silentLog } from "../../src/util/log.ts";
import { scratch } from "../support/scratch.ts";
import { aJob, arrivals, holdJobs, jobCounts, open, startProcess } from "./support.ts";

function lockStore(home: string) {
  const other = new Sqlite(join(home, "store.db"));
  other.exec("begin immediate");
  return () => other.close();
}

test("a new home and its store are private to the user", async () => {
  const home = join(scratch(), "home");
  await open({ home });
  const paths = ["", ...readdirSync(home, { recursive: true, encoding: "utf8" })];
  expect(paths).toContain("store.db-wal");
  expect(paths.filter((path) => statSync(join(home, path)).mode & 0o077)).toEqual([]);
});

test("a write waits for a lock while the event loop goes on", async () => {
  const home = scratch();
  const store = await open({ home });
  const unlock = lockStore(home);
  const written = store.records.put("bot", "a", 1);
  expect(await Promise.race([written, setImmediate("waiting")])).toBe("waiting");
  unlock();
  await written;
  expect(await store.records.get("bot", "a")).toBe(1);
});

test("a store that stays locked says so, can still be opened and read, and works again afterwards", async () => {
  const home = scratch();
  const store = await open({ home }, { timeoutMs: 30 });
  const unlock = lockStore(home);
  await expect(store.records.put("bot", "a", 1)).rejects.toThrow(/kept the store .*store\.db locked.*try again/);
  expect(await (await open({ home }, { owner: undefined })).runs.list()).toEqual([]);
  unlock();
  await store.records.put("bot", "b", 2);
  expect(await (await open({ home })).records.list("bot")).toEqual([{ key: "b", value: 2 }]);
});

test.each(["write", "finish"] as const)(
  "a job's %s keeps retrying a lock that makes other writes time out",
  async (how) => {
    const home = scratch();
    const warnings = arrivals<string>();
    const store = await open(
      { home },
      { timeoutMs: 10, log: { ...silentLog, warn: (_, text) => warnings.push(text) } },
    );
    await store.jobs.send(aJob(1));
    const lease = await (await holdJobs(store)).next();
    const unlock = lockStore(home);
    const written = lease[how](({ records }) => records.put("bot", "a", 1));
    expect(await warnings.next()).toBe("A job's result waits for the store.");
    unlock();
    await written;
    expect([await store.records.get("bot", "a"), await lease.finish()]).toEqual([1, how === "write"]);
  },
);

test("a write that the disk refuses is explained, and all that came before is kept", async () => {
  const home = scratch();
  const limited = ["sh", "-c", 'ulimit -f 2000; exec "$@"', "sh"];
  const report = (await startProcess("fillDisk", { home }, limited).next()) as { error: string; stored: number };
  expect(report.error).toMatch(/^StoreUnavailable: The disk that holds the store .* is full/);
  expect(report.stored).toBeGreaterThan(0);
  const { events } = await open({ home });
  await events.append("a", report.stored, ["line"]);
  expect(await events.read("a")).toHaveLength(report.stored + 1);
});

test("a file that is not a store is refused and left as it is", async () => {
  const content = "These are somebody's notes. ".repeat(100);
  const home = scratch({ "store.db": content });
  await expect(openStore({ home })).rejects.toThrow(/is damaged.*Restore it from a back-up/);
  expect(readFileSync(join(home, "store.db"), "utf8")).toBe(content);
});

test("a back-up taken while a job is active restores with that job waiting", async () => {
  const [home, restored] = [scratch(), scratch()];
  const store = await open({ home });
  await store.jobs.send(aJob("active"));
  await (await holdJobs(store)).next();
  new Sqlite(join(home, "store.db")).exec(`vacuum into '${restored}/store.db'`);
  const lease = await (await holdJobs(await open({ home: restored }))).next();
  expect(lease).toMatchObject({ payload: "active", number: 2 });
});

test("once the store is closed, its one file holds everything", async () => {
  const [home, copy] = [scratch(), scratch()];
  const store = await open({ home });
  await store.jobs.send(aJob(1));
  await store.close();
  copyFileSync(join(home, "store.db"), join(copy, "store.db"));
  expect(await jobCounts(await open({ home: copy }))).toMatchObject({ waiting: 1 });
  await expect(store.runs.list()).rejects.toThrow("The store is closed.");
});

test("a runner that has been silent for 30 s is no longer live", async () => {
  const { runners } = await open({ home: scratch() });
  onTestFinished(() => void vi.useRealTimers());
  vi.setSystemTime("2026-03-01T00:00:00Z");
  await runners.announce({ id: "r", name: "one", agents: [], sandbox: "none", maxAgents: 1, maxGates: 1 });
  vi.setSystemTime("2026-03-01T00:00:29Z");
  expect(await runners.live()).toHaveLength(1);
  vi.setSystemTime("2026-03-01T00:00:31Z");
  expect(await runners.live()).toEqual([]);
});

test("an address that is not PostgreSQL's is refused without showing its password", async () => {
  const opened = openStore({ home: scratch(), databaseUrl: "mysql://user:dummy-password@127.0.0.1/divisi" });
  await expect(opened).rejects.toThrow(/^DIVISI_DATABASE_URL is not the address(?!.*dummy-password)/);
});
