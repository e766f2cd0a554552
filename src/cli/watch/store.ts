import { databaseUrlOf, homeOf } from "../../config/environment.ts";
import { openStore } from "../../store/open.ts";
import type { RunRow, Store } from "../../store/store.ts";
import { UserError } from "../../util/errors.ts";
import { serviceEnvironment } from "../dotenv.ts";

/** Reads the store that the environment names. */
export async function withStore<Result>(use: (store: Store) => Promise<Result>): Promise<Result> {
  const env = await serviceEnvironment();
  const store = await openStore({ home: homeOf(env, "."), databaseUrl: databaseUrlOf(env) });
  return use(store).finally(() => store.close());
}

/** Without an id, the newest run. */
export async function findRun(store: Store, id: string | undefined): Promise<RunRow> {
  const run = id === undefined ? (await store.runs.list({ limit: 1 }))[0] : await store.runs.get(id);
  if (run) return run;
  throw new UserError({
    cause: id === undefined ? "There are no runs yet." : `There is no run ${id}.`,
    remedy: "`divisi status` lists the runs. Use the same DIVISI_HOME or DIVISI_DATABASE_URL as the server.",
  });
}
