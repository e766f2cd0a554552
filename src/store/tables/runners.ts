import { sql } from "kysely";
import type { Session } from "../database.ts";

export interface RunnerRow {
  id: string;
  name: string;
  /** Its usable agents, in the order that `auto` prefers. */
  agents: string[];
  sandbox: string;
  maxAgents: number;
  maxGates: number;
  seenAt: string;
}

export interface RunnerTable {
  announce(runner: Omit<RunnerRow, "seenAt">): Promise<void>;
  leave(id: string): Promise<void>;
  /** The runners that announced themselves in the last 30 s. */
  live(): Promise<RunnerRow[]>;
}

const liveForMs = 30_000;

export function runnerTable({ db, now, write }: Session): RunnerTable {
  return {
    async announce({ id, name, agents, sandbox, maxAgents, maxGates }: Omit<RunnerRow, "seenAt">): Promise<void> {
      const fields = { name, agents: JSON.stringify(agents), sandbox, max_agents: maxAgents, max_gates: maxGates };
      await write((transaction) =>
        transaction.db
          .insertInto("runners")
          .values({ id, ...fields, seen_ms: now() })
          .onConflict((conflict) => conflict.column("id").doUpdateSet({ ...fields, seen_ms: now() }))
          .execute(),
      );
    },

    async leave(id: string): Promise<void> {
      await write((transaction) => transaction.db.deleteFrom("runners").where("id", "=", id).execute());
    },

    async live(): Promise<RunnerRow[]> {
      const rows = await db
        .selectFrom("runners")
        .selectAll()
        .where("seen_ms", ">", sql<number>`${now()} - ${liveForMs}`)
        .orderBy("name")
        .orderBy("id")
        .execute();
      return rows.map(({ agents, max_agents, max_gates, seen_ms, ...same }) => ({
        ...same,
        agents: JSON.parse(agents),
        maxAgents: max_agents,
        maxGates: max_gates,
        seenAt: new Date(seen_ms).toISOString(),
      }));
    },
  };
}
