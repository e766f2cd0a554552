import { readFileSync } from "node:fs";
import { join } from "node:path";
import Sqlite from "libsql";
import { expect, test } from "vitest";
import { storedLog } from "../../src/audit/log.ts";
import { replay } from "../../src/audit/replay.ts";
import { verifyLog } from "../../src/audit/verify/log.ts";
import { formatVersion } from "../../src/store/migrations.ts";
import { openStore } from "../../src/store/open.ts";
import { sha256 } from "../../src/util/digest.ts";
import { scratch } from "../support/scratch.ts";
import { aJob, aRun, holdJobs, open } from "./support.ts";

const versions = Array.from({ length: formatVersion }, (_, index) => index + 1);
const fileIn = (home: string) => new Sqlite(join(home, "store.db"));
const column = (home: string, sql: string) => fileIn(home).prepare(sql).pluck().all([]) as string[];

/** dump-sample.ts says how a sample is made. */
function homeWithSample(version: number) {
  const home = scratch();
  fileIn(home).exec(`begin; ${readFileSync(new URL(`fixtures/format-${version}.sql`, import.meta.url))} commit`);
  return home;
}

test.each(versions)("a store of format %i opens with its runs, logs and blobs, and takes new work", async (version) => {
  const home = homeWithSample(version);
  const lines = column(home, "select line from events order by run, seq");
  const digests = column(home, "select digest from blobs");
  expect(Math.min(lines.length, digests.length)).toBeGreaterThan(0);

  const store = await open({ home });

  const runs = (await store.runs.list()).map(({ id }) => id).sort();
  expect((await Promise.all(runs.map((run) => store.events.read(run)))).flat()).toEqual(lines);
  for (const digest of digests) expect(sha256((await store.blobs.get(digest)) ?? "gone")).toBe(digest);
  expect(await store.runs.insert(aRun("new"))).toBe(true);
  await store.jobs.send(aJob("new", { localRun: "new" }));
  expect(await (await holdJobs(store, {}, "new")).finishNext(1)).toEqual(["new"]);
});

test.each(versions)("the log in a store of format %i still verifies and replays", async (version) => {
  const store = await open({ home: homeWithSample(version) });
  const [{ id } = expect.unreachable()] = await store.runs.list({ sealed: true });
  const log = (await storedLog(store, id)) ?? expect.unreachable();
  const { fault } = await verifyLog(log, { hmacKey: "the key of the samples", publicKeys: [], signature: "optional" });
  expect(fault).toBeNull();
  expect(await replay(log)).toMatchObject({ run: id });
});

test.each(versions)("a store of format %i ends up with the schema of a new one", async (version) => {
  const homes = [homeWithSample(version), scratch()];
  for (const home of homes) await open({ home });
  const [migrated, fresh] = homes.map((home) => column(home, "select sql from sqlite_schema order by name"));
  expect(migrated).toEqual(fresh);
});

test("the records of a format 1 store are kept, and their age counts from the upgrade", async () => {
  const home = homeWithSample(1);
  const countRecords = () => column(home, "select count(*) from records");
  fileIn(home).exec("insert into records values ('handled', 'acme/web#99:guid', 'true')");
  const before = countRecords();
  const store = await open({ home });
  await store.sweep({ retentionMs: 0 });
  expect(countRecords()).toEqual(before);
  await store.sweep({ retentionMs: 0, now: new Date(Date.now() + 31 * 24 * 3_600_000) });
  expect(await store.records.get("handled", "acme/web#99:guid")).toBeNull();
});

test("a newer format is refused and left as it is", async () => {
  const home = homeWithSample(formatVersion);
  fileIn(home).exec("update store_format set version = 999");
  await expect(openStore({ home })).rejects.toThrow(/has format 999, .* reads up to format \d+\. Upgrade Divisi/);
  expect(column(home, "select version from store_format")).toEqual([999]);
});
