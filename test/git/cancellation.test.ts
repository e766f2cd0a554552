import { readdirSync } from "node:fs";
import type { IncomingMessage } from "node:http";
import { expect, onTestFinished, test, vi } from "vitest";
import { timeoutsMs } from "../../src/git/git.ts";
import { gitIn, serveRepositories } from "../support/repositories.ts";
import { commitOn, emptyMirror, filesOf, mirrorOf } from "./support.ts";

const reason = new Error("The job was cancelled.");
const eventually = (check: () => void) => vi.waitFor(check, { timeout: 30_000 });

/** A server that leaves matching requests unanswered until `resume`. */
async function stalledServer(stalls: (request: IncomingMessage) => boolean = () => true) {
  const host = await serveRepositories();
  const repository = host.add("web.git", { a: "1" });
  const stalled: IncomingMessage[] = [];
  host.intercept = (request) => stalls(request) && stalled.push(request.resume()) > 0;
  return {
    ...repository,
    remote: async () => ({ url: repository.url }),
    reached: () => eventually(() => expect(stalled).toHaveLength(1)),
    // Git's helper holds the connection, so this shows that the helper has ended too.
    disconnected: () => eventually(() => expect(stalled.map(({ socket }) => socket.destroyed)).toEqual([true])),
    resume() {
      host.intercept = () => false;
    },
  };
}

test.each(["GET", "POST"])("a fetch that stalls at a %s can be cancelled, and leaves no lock", async (method) => {
  const server = await stalledServer((request) => request.method === method);
  const { mirror } = await emptyMirror();
  const job = new AbortController();
  const fetching = mirror.withSignal(job.signal).fetch(server.remote, [server.head]);
  await server.reached();
  job.abort(reason);
  await expect(fetching).rejects.toBe(reason);
  await server.disconnected();

  expect(readdirSync(mirror.path, { recursive: true }).filter((path) => /\.lock$/.test(String(path)))).toEqual([]);
  server.resume();
  await mirror.fetch(server.remote, [server.head]);
  gitIn(mirror.path, "fsck", "--strict");
});

test("cancelling one job's fetch fails no other job's, whether it is running or waiting", async () => {
  const server = await stalledServer();
  const { mirror } = await emptyMirror();
  const [running, waiting] = [new AbortController(), new AbortController()];
  const first = mirror.withSignal(running.signal).fetch(server.remote, [server.head]);
  await server.reached();
  const second = mirror.withSignal(waiting.signal).fetch(server.remote, [server.head]);
  const third = mirror.fetch(server.remote, [server.head]);
  // Reads are answered in order, so both have joined the queue by the time of this answer.
  await mirror.has(server.head);

  waiting.abort(reason);
  await expect(second).rejects.toBe(reason);
  server.resume();
  running.abort(reason);
  await expect(first).rejects.toBe(reason);
  await third;
  expect(await filesOf(mirror, server.head)).toEqual({ a: "1" });
});

test("a stalled push can be cancelled", async () => {
  const server = await stalledServer();
  const { mirror, head } = await mirrorOf({ a: "1" });
  const job = new AbortController();
  const pushing = mirror.withSignal(job.signal).push({ url: server.url }, head, "run");
  await server.reached();
  job.abort(reason);
  await expect(pushing).rejects.toBe(reason);
  await server.disconnected();
});

test("a stalled transfer ends at its deadline, as an outage", async () => {
  const server = await stalledServer();
  const { mirror } = await emptyMirror();
  const { transfer } = timeoutsMs;
  onTestFinished(() => void Object.assign(timeoutsMs, { transfer }));
  timeoutsMs.transfer = 500;
  await expect(mirror.fetch(server.remote, [server.head])).rejects.toMatchObject({
    name: "Outage",
    message: expect.stringContaining("did not finish"),
  });
});

test("a cancelled view does no more work, and other views are unaffected", async () => {
  const { mirror, head } = await mirrorOf({ a: "1" });
  const view = mirror.withSignal(AbortSignal.abort(reason));
  await expect(view.tree(head).read("a")).rejects.toBe(reason);
  await expect(view.bundle(head, [])).rejects.toBe(reason);
  await expect(view.submodule("lib")).rejects.toBe(reason);
  await expect(commitOn(view, head, { b: "2" })).rejects.toBe(reason);
  expect(await filesOf(mirror, await commitOn(mirror, head, { b: "2" }))).toEqual({ a: "1", b: "2" });
});

test("a job may read many files at once without a warning about a leak", async () => {
  const files = Object.fromEntries(Array.from({ length: 30 }, (_, index) => [`${index}.txt`, String(index)]));
  const { mirror, head } = await mirrorOf(files);
  const warn = vi.spyOn(process, "emitWarning");
  onTestFinished(() => warn.mockRestore());
  const tree = mirror.withSignal(new AbortController().signal).tree(head);

  const contents = await Promise.all(Object.keys(files).map((path) => tree.read(path)));

  expect(contents.map(String)).toEqual(Object.values(files));
  expect(warn).not.toHaveBeenCalled();
});
