import { modelAccess } from "../../adapters/access.ts";
import { toolPath } from "../../adapters/agent.ts";
import type { Agent, AgentResult, Assignment, RunAgent } from "../../adapters/agents.ts";
import { Report } from "../../adapters/report.ts";
import type { OperatorSettings } from "../../config/settings.ts";
import { unknownUsage } from "../../orchestrator/model/values.ts";
import type { Secrets } from "../../secrets.ts";
import type { Launcher } from "../process/launch.ts";
import { makeCall } from "./call.ts";
import { connect } from "./connection.ts";
import { failureOf, refusal } from "./failure.ts";
import { toolIdentities } from "./identity.ts";
import { withInstructions } from "./instructions.ts";
import { readBack, toLaunch, writeFiles } from "./process.ts";
import { usageOf } from "./usage.ts";

export interface AgentRunnerParts {
  launcher: Launcher;
  secrets: Secrets;
  settings: OperatorSettings;
}

/** The one place where an adapter's description becomes a process. */
export function agentRunner(parts: AgentRunnerParts): RunAgent {
  const { launcher, secrets, settings } = parts;
  const identify = toolIdentities(parts);

  return async function runAgent(agent: Agent, assignment: Assignment): Promise<AgentResult> {
    const { adapter, configured } = agent;
    const { worktree, repository } = assignment;
    const strays = adapter.strays ?? [];
    for (const variable of agent.secretVariables) secrets.add(settings.env[variable]);
    const refused = refusal(agent, assignment);
    if (refused) return { failure: refused, answer: "", transcript: "", usage: unknownUsage, blockedHosts: [], strays };

    const command = adapter.command === undefined ? null : toolPath(adapter, configured);
    const access = modelAccess(adapter, configured, assignment.model);
    const report = new Report();
    const stop = new AbortController();
    let spentUsd = 0;
    function tellSpend(): void {
      const { costUsd } = usageOf(report, connection.metered, access.model, settings.prices);
      if (costUsd === null || costUsd <= spentUsd) return;
      spentUsd = costUsd;
      assignment.onSpend(costUsd);
    }

    await using connection = await connect(agent, access, {
      onUsage: tellSpend,
      onHopeless: () => stop.abort(),
    });
    const [prompt, identity] = await Promise.all([withInstructions(agent, assignment), identify(agent, command)]);
    const call = makeCall(
      agent,
      assignment,
      { prompt, command, model: access.model, endpoint: connection.endpoint },
      parts,
    );
    const invocation = adapter.invoke(call);
    await writeFiles(worktree, invocation);
    await assignment.onLaunch({
      agent: agent.name,
      adapter: adapter.name,
      ...identity,
      model: access.model,
      reach: {
        sandbox: launcher.sandbox,
        network: settings.grants(repository).network.agent,
        credentials: connection.credentials,
        mcpServers: Object.keys(call.mcpServers),
      },
    });

    const exit = await launcher.launch({
      ...toLaunch({ agent, assignment, call, invocation, connection }),
      signal: AbortSignal.any([assignment.signal, stop.signal]),
      onLine(line: string): void {
        if (adapter.readLine === undefined) report.say(`${line}\n`);
        else adapter.readLine(line, report);
        if (report.hopeless) stop.abort();
        if (report.tokens !== null || report.costUsd !== null) tellSpend();
      },
    });
    if (exit.ending !== "not-started") {
      adapter.finish?.({ code: exit.code, output: exit.output, files: await readBack(worktree, invocation) }, report);
    }
    tellSpend();

    const failure = failureOf({ agent, access, exit, report, refused: connection.failure(), assignment });
    return {
      failure: failure && { ...failure, reason: secrets.mask(failure.reason) },
      // Masked again, since JSON's escapes can hide a secret from the launcher.
      answer: secrets.mask(report.answer).trimEnd(),
      transcript: exit.output,
      usage: usageOf(report, connection.metered, access.model, settings.prices),
      blockedHosts: exit.blockedHosts,
      strays,
      ...(failure === null && report.outcome !== null && { outcome: report.outcome }),
    };
  };
}
