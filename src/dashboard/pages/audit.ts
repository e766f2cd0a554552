import { readHistory } from "../../audit/history.ts";
import { existingKeys } from "../../audit/keys.ts";
import { type LogSource, storedLog } from "../../audit/log.ts";
import { verifyLog } from "../../audit/verify/log.ts";
import type { Driver } from "../../orchestrator/runtime/driver.ts";
import { sentence, statusTag, table } from "../components.ts";
import { type Html, html } from "../html.ts";
import type { Page } from "../layout.ts";

export async function auditPage(driver: Driver, id: string): Promise<Page | null> {
  const log = await storedLog(driver.store, id);
  if (!log) return null;
  const { state, events, timeline } = await readHistory(log);
  const sentences = new Map(timeline.map(({ line, text }) => [line, text]));
  const status = state.seal && (await verificationStatus(driver, log));
  const rows = events.map(({ type, at, data }, index) => [
    index + 1,
    at.slice(11, 19),
    html`<details><summary><code>${type}</code> ${sentence(sentences.get(index + 1))}</summary>
      <pre class="log">${JSON.stringify(data, null, 2)}</pre></details>`,
  ]);
  const heading = html`<p><a href="/runs/${id}">← Run ${id}</a></p><h1>Audit log</h1>
    ${status ? html`<p>${status.tag}</p><ul>${status.lines.map((line) => html`<li>${line}</li>`)}</ul>` : html`<p>It is verified once the run has ended.</p>`}`;
  return {
    title: "Audit log",
    tab: "Runs",
    live: false,
    sections: [heading, table(["Line", "UTC?", "Event"], rows, "")],
  };
}

export async function verificationStatus(
  { keys, settings }: Driver,
  log: LogSource,
): Promise<{ tag: Html; lines: string[] }> {
  const trust = {
    hmacKey: keys.hmac,
    publicKeys: existingKeys(settings.home).publicKeys,
    signature: "expected" as const,
  };
  const { ok, checks, notes, fault } = await verifyLog(log, trust);
  const errors = fault ? [`${fault.line === null ? "" : `Line ${fault.line}: `}${fault.cause}`] : [];
  return { tag: statusTag(ok ? "verified" : "failed"), lines: [...checks, ...notes, ...errors] };
}
