import { expect, onTestFinished, test, vi } from "vitest";
import { intake } from "../../src/github/inbox/intake.ts";
import { openStore } from "../../src/store/open.ts";
import { scratch } from "../support/scratch.ts";

test("a burst shares a transaction, keeps each delivery once, and a failure marks none as seen", async () => {
  const store = await openStore({ home: scratch() });
  onTestFinished(() => store.close());
  const address = { installation: 1, owner: "acme", repo: "widgets", cloneUrl: "" };
  const keep = intake(store);
  const burst = () => ["a", "b", "a"].map((guid) => keep({ guid, events: [{ kind: "release", address, number: 1 }] }));
  const transaction = vi.spyOn(store, "transaction").mockRejectedValueOnce(new Error("The disk is full."));

  expect((await Promise.allSettled(burst())).map(({ status }) => status)).toEqual(["rejected", "rejected", "rejected"]);
  await Promise.all(burst());
  expect(transaction).toHaveBeenCalledTimes(2);
  expect(await store.jobs.counts()).toContainEqual(expect.objectContaining({ lane: "inbox", waiting: 2 }));
});
