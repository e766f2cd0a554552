import assert from "node:assert/strict";
import { type CompiledQuery, type DatabaseConnection, type Driver, Kysely, type QueryResult } from "kysely";
import type { Schema } from "../schema.ts";
import type { Engine, Execute } from "./engine.ts";

/** Kysely over one way to execute SQL. The engine begins and ends transactions. */
export function queriesOver(engine: Engine, execute: Execute): Kysely<Schema> {
  const connection: DatabaseConnection = {
    async executeQuery<Row>({ sql, parameters }: CompiledQuery): Promise<QueryResult<Row>> {
      const stored = parameters.map((value) => (typeof value === "string" ? toStored(value) : value));
      const { rows, changed } = await execute(sql, stored);
      for (const row of rows) {
        for (const [column, value] of Object.entries(row))
          if (typeof value === "string") row[column] = fromStored(value);
      }
      return { rows: rows as Row[], numAffectedRows: BigInt(changed) };
    },
    streamQuery: unused,
  };
  const driver: Driver = {
    init: nothing,
    acquireConnection: async () => connection,
    releaseConnection: nothing,
    destroy: nothing,
    beginTransaction: unused,
    commitTransaction: unused,
    rollbackTransaction: unused,
  };
  return new Kysely({
    dialect: {
      createDriver: () => driver,
      createAdapter: () => engine.adapter,
      createQueryCompiler: () => engine.compiler,
      createIntrospector: unused,
    },
  });
}

/** PostgreSQL refuses NUL in text, and libsql cuts text short there. This escape keeps order and prefixes. */
export function toStored(text: string): string {
  return text.replaceAll("\x01", "\x01\x02").replaceAll("\0", "\x01\x01");
}

function fromStored(text: string): string {
  return text.replaceAll("\x01\x01", "\0").replaceAll("\x01\x02", "\x01");
}

async function nothing(): Promise<void> {}

function unused(): never {
  assert.fail("The store does not use this part of Kysely.");
}
