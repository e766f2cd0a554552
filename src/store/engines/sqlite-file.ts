import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import Sqlite from "libsql";
import { messageOf, UserError } from "../../util/errors.ts";
import { codeOf } from "./engine.ts";

/** Makes the file private to the user if it is new. SQLite gives its side files the same mode. */
export function openSqliteFile(path: string): Sqlite.Database {
  try {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    createIfMissing(path);
    // libsql would take a relative path that looks like a URL for a server's address.
    return new Sqlite(resolve(path));
  } catch (error) {
    throw new UserError(
      {
        cause: `${path} could not be opened: ${messageOf(error)}.`,
        remedy: "Set DIVISI_HOME to a folder that this user can write to, on a disk with free space.",
      },
      { cause: error },
    );
  }
}

export function isBusy(error: unknown): boolean {
  return /^SQLITE_(BUSY|PROTOCOL)/.test(codeOf(error));
}

/** An existing file must not be opened: closing any descriptor of it drops all of this process's locks on it. */
function createIfMissing(path: string): void {
  try {
    writeFileSync(path, "", { flag: "wx", mode: 0o600 });
  } catch (error) {
    if (codeOf(error) !== "EEXIST") throw error;
  }
}
