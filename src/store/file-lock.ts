import { existsSync } from "node:fs";
import type Sqlite from "libsql";
import { isBusy, openSqliteFile } from "./sqlite.ts";

// Node has no file locks, but SQLite takes the system's, which end with the process. They would also end if their
// connection were garbage-collected, hence this set.
const held = new Set<Sqlite.Database>();

/**
 * Null while anyone holds the lock, in this process or another. Of several concurrent callers, one gets it. Never read
 * or delete the file: either would let a second holder in.
 */
export function tryLock(path: string): Disposable | null {
  try {
    return lock(path, "immediate");
  } catch (error) {
    if (isBusy(error)) return null;
    throw error;
  }
}

/** Locks a file that nobody else knows yet, in the way that `isLocked` sees. */
export function lockNewFile(path: string): Disposable {
  return lock(path, "exclusive");
}

/** Only reads, so two concurrent callers do not mistake each other for the holder. */
export function isLocked(path: string): boolean {
  if (!existsSync(path)) return false;
  const file = openSqliteFile(path);
  try {
    file.exec("pragma schema_version");
    return false;
  } catch (error) {
    if (isBusy(error)) return true;
    throw error;
  } finally {
    file.close();
  }
}

function lock(path: string, mode: "immediate" | "exclusive"): Disposable {
  const file = openSqliteFile(path);
  try {
    file.exec(`pragma journal_mode = off; begin ${mode}`);
  } catch (error) {
    file.close();
    throw error;
  }
  held.add(file);
  return {
    [Symbol.dispose](): void {
      if (held.delete(file)) file.close();
    },
  };
}
