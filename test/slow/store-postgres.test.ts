import { readFileSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { lanes } from "../../src/store/jobs.ts";
import { queueContract } from "../store/queue.contract.ts";
import { holdJobs, open } from "../store/support.ts";
import { tablesContract } from "../store/tables.contract.ts";
import { type Postgres, queryOnce, startPostgres } from "../support/postgres.ts";
import { scratch } from "../support/scratch.ts";

let postgres: Postgres;
beforeAll(async () => {
  postgres = await startPostgres();
});
afterAll(() => postgres[Symbol.asyncDispose]());

const newLocation = async () => ({ home: scratch(), databaseUrl: await postgres.freshDatabase() });

describe("tables in PostgreSQL", () => tablesContract(newLocation));
describe("pg-boss", () => queueContract(newLocation));
describe("the table queue in PostgreSQL", () => queueContract(newLocation, "local-run"));

test("the jobs of a format 1 store are moved once, with their order, delay, agent and lease number", async () => {
  const location = await newLocation();
  const dump = new URL("../release/fixtures/ae807a9/postgres/store.sql", import.meta.url);
  await queryOnce(location.databaseUrl, readFileSync(dump, "utf8"));
  // A local run's job, which is in our own table and would be counted too.
  await queryOnce(location.databaseUrl, "delete from jobs");
  const before = await queryOnce(
    location.databaseUrl,
    `select name as lane, data ->> 'payload' as payload, group_tier as agent, singleton_key as serial,
      retry_count + 1 + (started_on is not null)::int as number, start_after <= now() as due
    from pgboss.job order by priority desc`,
  );
  expect(new Set(before.map(({ number }) => number))).toEqual(new Set([1, 2]));

  const [store] = await Promise.all([open(location), open(location)]);
  await open(location);

  for (const lane of lanes) {
    const jobs = before.filter((job) => job.lane === lane);
    const due = jobs.filter((job) => job.due);
    expect(await store.jobs.counts()).toContainEqual({ lane, waiting: jobs.length, due: due.length, active: 0 });
    const worker = await holdJobs(store, { lane, agents: due.flatMap(({ agent }) => agent ?? []) });
    const taken: string[] = [];
    for (const _ of due) {
      const lease = await worker.next();
      taken.push(`${lease.number} ${JSON.stringify(lease.payload)}`);
      await lease.finish();
    }
    await worker.stop(0);
    const label = ({ number, payload }: (typeof due)[number]) => `${number} ${payload}`;
    expect(taken.toSorted()).toEqual(due.map(label).sort());
    for (const serial of new Set(due.flatMap((job) => job.serial ?? []))) {
      const inOrder = due.filter((job) => job.serial === serial).map(label);
      expect(taken.filter((job) => inOrder.includes(job))).toEqual(inOrder);
    }
  }
  const leftovers = "select indexname from pg_indexes where indexname like 'divisi_jobs%'";
  expect(await queryOnce(location.databaseUrl, leftovers)).toEqual([]);
});
