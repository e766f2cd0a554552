import type { Store } from "../../store/store.ts";
import { formatUsd } from "../../util/text.ts";
import { runLocation, statusTag, table, time } from "../components.ts";
import { html } from "../html.ts";
import type { Page } from "../layout.ts";

const pageSize = 50;

export async function runsPage(store: Store, query: URLSearchParams): Promise<Page> {
  const before = /^[\w-]+$/.exec(query.get("before") ?? "")?.[0];
  const runs = await store.runs.list({ before, limit: pageSize });
  const rows = runs.map(({ id, title, status, costUsd, createdAt, ...location }) => [
    html`<a href="/runs/${id}">${title || id}</a><br><span class="quiet">${runLocation(location)}</span>`,
    statusTag(status),
    formatUsd(costUsd),
    time(createdAt),
  ]);
  const list = table(
    ["Request", "Status", "Cost", "Started?"],
    rows,
    "No runs yet. Label an issue, or comment /orchestrate on it.",
  );
  const older = runs.length === pageSize && html`<p><a href="/runs?before=${runs.at(-1)?.id}">Older runs</a></p>`;
  return { title: "Runs", tab: "Runs", live: true, sections: [html`<h1>Runs</h1>${list}${older}`] };
}
