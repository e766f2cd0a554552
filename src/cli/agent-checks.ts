// What `divisi doctor` finds out about agents.
import pLimit from "p-limit";
import type { Agent } from "../adapters/agent.ts";
import { adapterForVersion } from "../adapters/definition.ts";
import { untried } from "../adapters/evidence.ts";
import { toolPath } from "../adapters/installation.ts";
import type { Agents } from "../adapters/registry.ts";
import { agentStatus } from "../adapters/status.ts";
import type { OperatorSettings } from "../config/settings.ts";
import { openHarness } from "../conformance/harness.ts";
import { untriedWarning } from "../orchestrator/core/card-warnings.ts";
import { lastLineSuffix } from "../runner/agent/failure.ts";
import { askVersion, versionIn } from "../runner/agent/identity.ts";
import type { Launcher } from "../sandbox/launch.ts";
import { asWarning, type Finding, finding } from "../util/finding.ts";
import { compact } from "../util/lists.ts";
import { formatUsd, inlineCode } from "../util/text.ts";

/** An agent that the operator defined must work. One that is merely installed need not. */
export async function checkAgents(
  agents: Agents,
  settings: OperatorSettings,
  launcher: Launcher | null,
): Promise<Finding[]> {
  const defined = new Set(Object.keys(settings.agents).map((name) => agents.find(name)));
  const isPresent = (agent: Agent): boolean => {
    const { installed, usable } = agentStatus(agent);
    return usable ? agent.automatic : installed && agent.adapter.command !== undefined;
  };
  const all = agents.names().flatMap((name) => agents.find(name) ?? []);
  const byAgent = await pLimit(4).map(
    all.filter((agent) => defined.has(agent) || isPresent(agent)),
    async (agent) => {
      const checked = await checkAgent(agent, launcher);
      return defined.has(agent) ? checked : checked.map(asWarning);
    },
  );
  const found = byAgent.flat();
  if (found.some(({ status }) => status === "ok")) return found;
  const remedy = "Install one and set its key, here or on a runner. `divisi agents` lists them.";
  return [
    ...found,
    { name: "agents", status: settings.databaseUrl ? "warning" : "failed", detail: "None is usable here.", remedy },
  ];
}

async function checkAgent(agent: Agent, launcher: Launcher | null): Promise<Finding[]> {
  const { adapter, configured } = agent;
  const name = `agent ${agent.name}`;
  const obstacle = agent.obstacle();
  if (obstacle !== null) return [{ name, status: "failed", detail: "It cannot be used.", remedy: obstacle }];
  const how = adapter.install === undefined ? "" : ` with \`${adapter.install}\``;
  let versionText = "";
  const starts = await finding(
    name,
    configured.remote
      ? `Install it in the image of \`images.default\`${how}.`
      : `Install it again${how}. If it starts outside the sandbox, add what it needs to \`mounts\`.`,
    async () => {
      const command = toolPath(adapter, configured);
      const answer = launcher && command !== null && (await askVersion(adapter, command, launcher));
      if (!answer) return "It has its tool and credentials.";
      const { text, exit } = answer;
      versionText = text;
      if (exit.code === 0) return "Its tool starts, and it has its credentials.";
      const status = exit.code === null ? exit.ending : `status ${exit.code}`;
      throw new Error(`Its tool does not start (${status})${lastLineSuffix(exit.output)}`);
    },
  );
  return compact([starts, starts.status === "ok" && checkTried(agent, versionText)]);
}

function checkTried({ name, adapter }: Agent, versionText: string): Finding | null {
  const version = versionIn(versionText);
  const marks = untried(adapterForVersion(adapter, versionText), version);
  const detail = untriedWarning({ agent: name, version, ...marks });
  const otherwise = marks.triedVersion ? `install version ${marks.triedVersion}` : "choose another agent";
  const remedy = `Try it with \`divisi doctor --call ${name}\`. If that fails, ${otherwise}.`;
  return detail === null ? null : { name: `adapter of ${name}`, status: "warning", detail, remedy };
}

/** One short exchange through the real tool, sandbox and gateway, in a scratch repository. */
export function checkCall(agents: Agents, settings: OperatorSettings, chosen: string | true): Promise<Finding> {
  return finding("model call", "Correct that, and run `divisi doctor --call` again.", async () => {
    const agent = chosen === true ? agents.auto() : agents.find(chosen);
    if (!agent) throw new Error(chosen === true ? "No agent is usable." : `There is no agent ${inlineCode(chosen)}.`);
    await using harness = await openHarness({ operator: { ...settings, mcpServers: {} } });
    const { result } = await harness.run(agent.name, {
      task: null,
      prompt: "This is a test of the connection. Use no tool, and reply with the one word: ready",
      tools: ["read"],
    });
    if (result.failure) throw new Error(result.failure.reason);
    if (result.answer === "") throw new Error(`\`${agent.name}\` gave no answer${lastLineSuffix(result.transcript)}`);
    return `\`${agent.name}\` answered. Cost: ${formatUsd(result.usage.costUsd)}.`;
  });
}
