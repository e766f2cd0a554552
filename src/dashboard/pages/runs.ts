import type { Driver } from "../../orchestrator/runtime/driver.ts";
import { formatUsd } from "../../util/text.ts";
import { html } from "../../web/html.ts";
import type { Page } from "../frame.ts";
import { placeOf, statusTag, table, time } from "../parts.ts";

const pageSize = 50;

export async function runsPage({ store }: Driver, query: URLSearchParams): Promise<Page> {
  const before = /^[\w-]+$/.exec(query.get("before") ?? "")?.[0];
  const runs = await store.runs.list({ before, limit: pageSize });
  const rows = runs.map(({ id, title, status, costUsd, createdAt, ...place }) => [
    html`<a href="/runs/${id}">${title || id}</a><br><span class="quiet">${placeOf(place)}</span>`,
    statusTag(status),
    formatUsd(costUsd),
    time(createdAt),
  ]);
  const list = table(
    ["Request", "Status", "Cost", "Started?"],
    rows,
    "No runs yet. Label an issue, or comment /orchestrate on it.",
  );
  const older = runs.length === pageSize && html`<p><a href="/?before=${runs.at(-1)?.id}">Older runs</a></p>`;
  return { title: "Runs", tab: "Runs", live: true, sections: [html`<h1>Runs</h1>${list}${older}`] };
}
