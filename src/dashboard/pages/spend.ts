import type { Driver } from "../../orchestrator/runtime/driver.ts";
import { formatUsd } from "../../util/text.ts";
import { type Html, html } from "../../web/html.ts";
import type { Page } from "../frame.ts";
import { bar } from "../parts.ts";

const days = 30;

export async function spendPage({ store }: Driver): Promise<Page> {
  const rows = await store.spend.summary(new Date(Date.now() - (days - 1) * 86_400_000).toISOString().slice(0, 10));
  const by = (key: "day" | "repository" | "agent"): Html => {
    const totals = new Map<string, number>();
    for (const row of rows) totals.set(row[key], (totals.get(row[key]) ?? 0) + row.usd);
    const most = Math.max(...totals.values()) || 1;
    const bars = [...totals]
      .sort(([nameA, a], [nameB, b]) => (key === "day" ? nameB.localeCompare(nameA) : b - a))
      .map(([name, usd]) =>
        bar(
          html`<span title="${name}">${name}</span>`,
          { width: usd / most, tone: "busy" },
          html`<span>${formatUsd(usd)}</span>`,
        ),
      );
    return html`<h2>By ${key}</h2>${bars}`;
  };
  const total = rows.reduce((sum, { usd }) => sum + usd, 0);
  const summary =
    rows.length > 0
      ? `${formatUsd(total)} in the last ${days} days (UTC).`
      : `No cost is known for the last ${days} days.`;
  const heading = html`<h1>Spend</h1><p>${summary} <span class="quiet">An agent counts only if it reports its cost or its model is in <code>prices</code>.</span></p>`;
  return {
    title: "Spend",
    tab: "Spend",
    live: false,
    sections: [heading, rows.length > 0 && [by("day"), by("repository"), by("agent")]],
  };
}
