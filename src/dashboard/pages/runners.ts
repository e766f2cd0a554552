import type { Lane } from "../../store/jobs.ts";
import type { Store } from "../../store/store.ts";
import { table } from "../components.ts";
import { html } from "../html.ts";
import type { Page } from "../layout.ts";

const laneNames: Record<Lane, string> = {
  inbox: "Webhooks",
  agents: "Agents",
  gates: "Gates",
  control: "Merges and timers",
  forge: "Writes to GitHub",
};

export async function runnersPage(store: Store): Promise<Page> {
  const runners = (await store.runners.live()).map(({ name, agents, sandbox, maxAgents, maxGates }) => [
    name,
    agents.join(", "),
    sandbox,
    `${maxAgents} agents, ${maxGates} gates`,
  ]);
  const lanes = (await store.jobs.counts()).map(({ lane, active, due, waiting }) => [
    laneNames[lane],
    active,
    due,
    waiting - due,
  ]);
  const sections = [
    html`<h1>Runners</h1>${table(["Machine", "Agents", "Sandbox", "Slots?"], runners, "No runner is alive, so agents and gates wait.")}`,
    html`<h2>Queue</h2>${table(["Jobs", "At work", "Waiting", "Due later"], lanes, "The queue is empty.")}`,
  ];
  return { title: "Runners", tab: "Runners", live: true, sections };
}
