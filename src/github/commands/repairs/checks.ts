import { redGates } from "../../../orchestrator/core/views.ts";
import { listed, tail } from "../../../util/text.ts";
import { headAfter } from "../../lineage.ts";
import { failedSetup } from "../../messages/failure.ts";
import type { Ground } from "../../orders/ground.ts";
import type { Order } from "../../orders/order.ts";
import { addCiFailures } from "../../request/ci.ts";
import type { Draft } from "../../request/draft.ts";
import { anywhere, freeId, type Repair } from "./repair.ts";

/** Other CI's failures on the head, and Divisi's own red gates there. */
export async function checksRepair({ api, store }: Order, ground: Ground, draft: Draft): Promise<Repair | undefined> {
  const { start, lineage, policy } = ground;
  const checks = await addCiFailures(api, start.commit, draft);
  const gated = lineage.runs.findLast((run) => headAfter(run) === start.commit);
  const red = gated ? redGates(gated.state).filter(({ gate }) => policy.gates.some(({ name }) => name === gate)) : [];
  const setup = gated && !gated.delivery.head ? failedSetup(gated.state) : null;
  const own = setup ? [{ gate: "set-up", output: setup.output }] : red;
  for (const { gate, output } of own) {
    const printed = output && (await store.blobs.get(output))?.toString();
    draft.add(`failing gate ${gate}`, tail(printed || "It printed nothing.", 12_000));
  }
  const failing = [...checks, ...own.map(({ gate }) => gate)];
  if (failing.length === 0) return undefined;
  return {
    id: freeId("fix-checks", lineage),
    title: "Fix the failing checks",
    description:
      `These fail on the pull request: ${listed(failing)}. Their output is in the request. ` +
      "Find the cause and mend it, without weakening a test or a check. Leave review comments to another task.",
    files: [anywhere],
    ...(red.length > 0 && { signals: red.map(({ gate }) => ({ gate })) }),
  };
}
