import { sql } from "kysely";
import { messageOf } from "../../errors.ts";
import type { Backend, BackendContext } from "./backend.ts";

const WATCH_MS = 500;

/** SQLite cannot signal another process, but it cheaply tells whether one has written. A run's path never waits for this. */
export async function sqliteBackend({ session, changes, log }: BackendContext): Promise<Backend> {
  const version = async (): Promise<number | undefined> =>
    (await sql<{ data_version: number }>`pragma data_version`.execute(session.db)).rows[0]?.data_version;
  let seen = await version();
  let looking: Promise<void> | undefined;

  async function look(): Promise<void> {
    try {
      const current = await version();
      if (current !== seen) await changes.catchUp();
      seen = current;
    } catch (error) {
      log.warn({ error: messageOf(error) }, "The store could not be checked for other processes' changes.");
    }
    looking = undefined;
  }

  const timer = setInterval(() => {
    looking ??= look();
  }, WATCH_MS).unref();
  return {
    async close(): Promise<void> {
      clearInterval(timer);
      await looking;
    },
  };
}
