import { existsSync, statSync } from "node:fs";
import { join, relative } from "node:path";
import { type LogSource, logFile, logPathsIn, storedLog } from "../../audit/log-source.ts";
import { databaseUrlOf, homeOf } from "../../config/environment.ts";
import { UserError } from "../../util/errors.ts";
import { checkoutRoot } from "../checkout.ts";

/** Never from a `.env`: what is being checked must not choose the keys. */
export function home(): string {
  return homeOf(process.env, ".");
}

export async function logsInCheckout(folder: string = ".divisi/audit"): Promise<string[]> {
  return logPathsIn(relative(".", join(await checkoutRoot(), folder)) || ".");
}

export function isFolder(path: string): boolean {
  return statSync(path, { throwIfNoEntry: false })?.isDirectory() ?? false;
}

/** A log's file, or a run's id: the log of a run that published nothing is only in the store. */
export async function findLog(name: string): Promise<LogSource> {
  if (existsSync(name) && !isFolder(name)) return logFile(name);
  const inCheckout = (await logsInCheckout()).find((path) => path.endsWith(`/${name}.jsonl`));
  const found = inCheckout ? logFile(inCheckout) : await inStore(name);
  if (found) return found;
  throw new UserError({
    cause: `\`${name}\` is neither a log's file nor a known run.`,
    remedy:
      "Give a path such as .divisi/audit/RUN.jsonl, or a run's id with the server's DIVISI_HOME or DIVISI_DATABASE_URL in the environment.",
  });
}

async function inStore(run: string): Promise<LogSource | null> {
  const databaseUrl = databaseUrlOf(process.env);
  if (!/^[\w-]+$/.test(run) || !(databaseUrl || existsSync(join(home(), "store.db")))) return null;
  const store = await (await import("../../store/open.ts")).openStore({ home: home(), databaseUrl });
  return storedLog(store, run).finally(() => store.close());
}
