import { afterAll, beforeAll, describe } from "vitest";
import { queueContract } from "../store/queue.contract.ts";
import { tablesContract } from "../store/tables.contract.ts";
import { type Postgres, startPostgres } from "../support/postgres.ts";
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
