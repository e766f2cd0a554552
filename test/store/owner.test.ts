import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { expect, test } from "vitest";
import { tryLock } from "../../src/store/file-lock.ts";
import { becomeOwner, deadOwners } from "../../src/store/owner.ts";
import { scratch } from "../support/scratch.ts";
import { startProcess } from "./support.ts";

test("a lock has one holder within a process, until it is disposed of", () => {
  const path = join(scratch(), "new folder", "run.lock");
  const first = tryLock(path);
  expect([first === null, tryLock(path), tryLock(path)]).toEqual([false, null, null]);
  first?.[Symbol.dispose]();
  using second = tryLock(path);
  first?.[Symbol.dispose]();
  expect([second === null, tryLock(path)]).toEqual([false, null]);
});

test("kill -9 releases a lock and leaves a dead owner, to be cleaned up and forgotten", async () => {
  const home = scratch();
  const lock = join(home, "run.lock");
  const other = startProcess("own", { home, lock });
  const id = await other.next();
  using self = becomeOwner(home);
  expect([tryLock(lock), deadOwners(home)]).toEqual([null, []]);

  await other.kill();

  using taken = tryLock(lock);
  expect(taken).not.toBeNull();
  const dead = deadOwners(home);
  expect(dead).toMatchObject([{ id, folder: join(home, "work", `${id}`) }]);
  await dead[0].forget();
  expect([deadOwners(home), existsSync(dead[0].folder), existsSync(self.folder)]).toEqual([[], false, true]);
});

test("looking for dead owners, or failing to take a lock, releases no lock that this process holds", async () => {
  const home = scratch();
  const lock = join(home, "run.lock");
  using _owner = becomeOwner(home);
  using _lock = tryLock(lock);
  expect([deadOwners(home), tryLock(lock)]).toEqual([[], null]);
  expect(await startProcess("look", { home, lock }).next()).toEqual({ dead: [], locked: true });
});

test("owners that are starting never look dead", async () => {
  const home = scratch();
  const other = startProcess("startOwners", { home });
  await other.next();
  do {
    expect(deadOwners(home)).toEqual([]);
    await setImmediate();
  } while (other.all.length < 2);
  expect(other.all).toEqual(["ready", "started"]);
});

test("an owner that ends leaves nothing behind", () => {
  const home = scratch();
  const owner = becomeOwner(home);
  writeFileSync(join(owner.folder, "file"), "");
  owner[Symbol.dispose]();
  expect([existsSync(owner.folder), deadOwners(home)]).toEqual([false, []]);
});

test("a home that cannot be made is explained", () => {
  expect(() => becomeOwner(join(scratch({ file: "" }), "file"))).toThrow(/could not be opened.*Set DIVISI_HOME/);
});
