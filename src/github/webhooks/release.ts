import { setReleased } from "../../store/release.ts";
import { readDelivery } from "../delivery.ts";
import type { Visit } from "./visit.ts";

/** A closed pull request needs its runs' work no more, and a reopened one needs it again. Webhooks' order proves neither. */
export async function releaseIfClosed({ store, api, repository }: Visit, pull: number): Promise<void> {
  const rows = await store.runs.list({ repository, pull });
  if (rows.length === 0) return;
  const { data } = await api.octokit.rest.pulls.get({ ...api.name, pull_number: pull });
  await store.transaction(async (tables) => {
    for (const { id } of rows) {
      const status = (await readDelivery(tables, id))?.status;
      if (data.state === "open") await setReleased(tables, id, false);
      // Unpublished work never expires.
      else if (status === "delivered" || status === "carried") await setReleased(tables, id, true);
    }
  });
}
