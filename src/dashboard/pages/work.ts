import { readHistory } from "../../audit/history.ts";
import { storedLog } from "../../audit/log.ts";
import type { Change } from "../../orchestrator/core/model/events.ts";
import type { RunState } from "../../orchestrator/core/model/state.ts";
import { agentCalls } from "../../orchestrator/core/views.ts";
import type { Driver } from "../../orchestrator/runtime/driver.ts";
import type { Store } from "../../store/store.ts";
import { formatUsd, forTerminal, tail } from "../../util/text.ts";
import { output, patchLines, sentence, statusTag } from "../components.ts";
import { type Html, html } from "../html.ts";
import type { Page } from "../layout.ts";
import { timelineSpans } from "../timeline.ts";

const maxShownBytes = 300_000;

/** One agent's or one round's output, live, and an attempt's diff. */
export async function workPage(driver: Driver, id: string, work: string): Promise<Page | null> {
  const log = await storedLog(driver.store, id);
  const history = log && (await readHistory(log));
  const span = history && timelineSpans(history.events, Date.now()).find((it) => it.work === work);
  if (!history || !span) return null;
  const run = history.state;
  const call = agentCalls(run).find((it) => it.work === work);
  const change = run.tasks.flatMap(({ attempts }) => attempts).find((it) => it.work === work)?.report?.change;
  const { tokens, costUsd = null } = call?.report?.usage ?? {};
  const printed = await readOutput(driver.store, id, work);

  const heading = html`<p><a href="/runs/${id}">← Run ${id}</a></p><h1>${span.label}</h1>
    <p>${statusTag(call && span.status === "passed" ? "finished" : span.status)} ${
      call &&
      html`<span class="quiet">${work} · cost ${formatUsd(costUsd)}
      ${tokens && ` · ${tokens.input + tokens.cachedInput} tokens in, ${tokens.output} out`}</span>`
    }</p>
    ${call?.failure && html`<p>${sentence(call.failure.reason)}</p>`}`;
  const sections = [
    heading,
    html`<h2>Output</h2>${printed ? output("Output", printed) : html`<p class="quiet">Nothing was printed, or it has expired.</p>`}`,
    change && html`<h2>Changes</h2>${await renderDiff(driver, run, change)}`,
  ];
  return { title: span.label, tab: "Runs", live: span.status === "running", sections };
}

async function readOutput(store: Store, run: string, work: string): Promise<string> {
  let text = "";
  for (let chunks = await store.logs.read(run, { work }); chunks.length > 0; ) {
    text = tail(text + chunks.map((chunk) => chunk.text).join(""), maxShownBytes);
    chunks = await store.logs.read(run, { work, after: chunks.at(-1)?.id });
  }
  return text;
}

async function renderDiff({ commits, secrets, mirrors }: Driver, run: RunState, { from, to }: Change): Promise<Html> {
  try {
    // The server cannot fetch for a local run, but shares its mirror.
    const mirror = await (run.spec.forge === "local" ? mirrors.open(run.spec.repository) : commits.mirror(run));
    const patch = forTerminal(secrets.mask(await mirror.patch(from, to, { maxBytes: maxShownBytes })));
    return html`<pre tabindex="0" aria-label="Changes">${patchLines(patch)}</pre>`;
  } catch {
    return html`<p class="quiet">The commits have expired, or cannot be fetched just now.</p>`;
  }
}
