import { modelAccess } from "../../adapters/access.ts";
import type { Agent } from "../../adapters/agent.ts";
import { adapterForVersion } from "../../adapters/definition.ts";
import { untried } from "../../adapters/evidence.ts";
import { toolPath } from "../../adapters/installation.ts";
import { isMetered, priceTable } from "../../adapters/prices.ts";
import { whyNotReadOnly } from "../../adapters/read-only.ts";
import { Report } from "../../adapters/report.ts";
import { unsupportedFeatures } from "../../adapters/status.ts";
import { readAnswer } from "../../config/answer.ts";
import type { OperatorSettings } from "../../config/settings.ts";
import { unknownUsage } from "../../orchestrator/core/model/values.ts";
import type { Launcher } from "../../sandbox/launch.ts";
import { errorMessage } from "../../util/errors.ts";
import type { Secrets } from "../../util/secrets.ts";
import { fenced } from "../../util/text.ts";
import type { AgentResult, Assignment, RunAgent } from "./assignment.ts";
import { connect } from "./connection.ts";
import { readCustomizations } from "./customizations.ts";
import { classifyFailure, precheck } from "./failure.ts";
import { type ToolIdentity, toolIdentities } from "./identity.ts";
import { withInstructions } from "./instructions.ts";
import { buildCall, buildLaunch, readBack, writeFiles } from "./invocation.ts";
import { openMcpServers } from "./mcp-servers.ts";
import { Omissions } from "./omissions.ts";
import { budgetSpent, trackSpending } from "./usage.ts";

interface RunnerServices {
  launcher: Launcher;
  secrets: Secrets;
  settings: OperatorSettings;
}

/** The one place where an adapter's description becomes a process. */
export function agentRunner(services: RunnerServices): RunAgent {
  const identify = toolIdentities(services);
  const masked = new Set<string>();

  return async function runAgent(agent: Agent, assignment: Assignment): Promise<AgentResult> {
    for (const variable of agent.secretVariables) {
      if (!masked.has(variable)) services.secrets.add(services.settings.env[variable]);
      masked.add(variable);
    }
    const failure = precheck(agent, assignment);
    if (failure) return notStarted(agent, failure);
    const command = toolPath(agent.adapter, agent.configured);
    const where = { repository: assignment.repository, image: assignment.worktree.environment.image };
    const identity = await identify({ adapter: agent.adapter, command, where, signal: assignment.signal });
    const adapter = adapterForVersion(agent.adapter, identity.versionText);
    // Checked here too, since this machine's settings or its version of the tool may not be what the server knew.
    const { sandbox } = services.launcher;
    const reason = assignment.isReadOnly && whyNotReadOnly({ ...agent, adapter }, assignment.model, sandbox);
    if (reason) return notStarted(agent, { kind: "work", reason });
    return runTool({ ...agent, adapter }, assignment, { ...identity, command }, services);
  };
}

function notStarted({ adapter }: Agent, failure: AgentResult["failure"]): AgentResult {
  return { failure, answer: "", transcript: "", usage: unknownUsage, blockedHosts: [], strays: adapter.strays ?? [] };
}

async function runTool(
  agent: Agent,
  assignment: Assignment,
  tool: ToolIdentity & { command: string | null },
  services: RunnerServices,
): Promise<AgentResult> {
  const { launcher, secrets, settings } = services;
  const { adapter, configured } = agent;
  const { worktree, repository } = assignment;
  const access = modelAccess(adapter, configured, assignment.model);
  const report = new Report();
  const stop = new AbortController();
  const spending = trackSpending(assignment, report, access, settings.prices);
  const remainingUsd = (await assignment.remainingUsd?.()) ?? null;
  // Rounded up, so that a tool which stops at it has spent the budget.
  const budgetUsd = remainingUsd === null ? undefined : Math.ceil(remainingUsd * 1e6) / 1e6;
  if (budgetUsd === 0) return notStarted(agent, budgetSpent);

  const grants = settings.grants(repository);
  const network = assignment.isReadOnly ? [] : grants.network.agent;
  const wantsWeb = !assignment.isReadOnly && Boolean(assignment.tools?.includes("web"));
  const web = wantsWeb && grants.limits.web !== false;
  const omissions = new Omissions(assignment.onOutput);
  if (wantsWeb && !web) omissions.add("The operator's `limits.web` keeps a role that lists `web` from the web.");
  let lacksTools = false;
  const listeners = {
    spending,
    onFatalError: () => stop.abort(),
    onRateLimits: assignment.onRateLimits,
    onToolsRemoved(): void {
      if (lacksTools) return;
      lacksTools = true;
      assignment.onOutput(
        "Divisi: Without `web`, the tools that the provider runs, such as its search, are left out.\n",
      );
    },
  };
  await using connection = await connect(agent, access, listeners, { network, web });
  await using mcp = await openMcpServers(agent, assignment, services, omissions);
  // A planner's changes are thrown away, so it matters little which tools it keeps.
  const asked = { tools: assignment.task && assignment.tools, mcpServers: mcp.wanted };
  for (const sentence of unsupportedFeatures(agent, asked)) omissions.add(sentence);
  const customizations = await readCustomizations(adapter, assignment, omissions);
  const prompt = await withInstructions(agent, assignment);
  const call = buildCall(
    agent,
    assignment,
    {
      prompt,
      command: tool.command,
      model: access.model,
      endpoint: connection.endpoint,
      budgetUsd,
      web,
      mcpServers: mcp.given,
      customizations,
    },
    launcher,
  );
  const invocation = adapter.invoke(call);
  await writeFiles(worktree, invocation);
  await assignment.onLaunch({
    agent: agent.name,
    adapter: adapter.name,
    version: tool.version,
    binaryDigest: tool.binaryDigest,
    ...untried(adapter, tool.version),
    model: access.model,
    priceTable: priceTable(access),
    ...(budgetUsd !== undefined && !isMetered(agent, assignment.model, settings.prices) && { isUnmetered: true }),
    ...omissions.forCard(),
    reach: {
      sandbox: launcher.sandbox,
      enforced: await launcher.enforced({ repository, ...worktree.environment, signal: assignment.signal }),
      network,
      credentials: connection.credentials,
      mcpServers: Object.keys(call.mcpServers),
      ...(web && { web }),
    },
  });
  // Every retry raises the effort unasked, so this is no news for the run's status.
  if (assignment.effort && !adapter.takesEffort) {
    assignment.onOutput(
      `Divisi: \`${agent.name}\` has no setting for effort, so \`${assignment.effort}\` changes nothing.\n`,
    );
  }

  const exit = await launcher.launch({
    ...buildLaunch({ agent, assignment, call, invocation, connection, relays: mcp.reach }),
    signal: AbortSignal.any([assignment.signal, stop.signal, spending.refused]),
    onLine(line: string): void {
      guardParser(report, () => (adapter.readLine ? adapter.readLine(line, report) : report.say(`${line}\n`)));
      if (report.hopeless) stop.abort();
      if (report.tokens !== null || report.costUsd !== null) spending.update();
    },
  });
  if (exit.ending !== "not-started") {
    const files = await readBack(worktree, invocation);
    guardParser(report, () => adapter.finish?.({ code: exit.code, output: exit.output, files }, report));
  }
  const [providerError, wasRefused] = [connection.error(), spending.refused.aborted];
  // A call that the tool's end has cut off is paid for too, and is counted as the connection closes.
  await connection[Symbol.asyncDispose]();

  const usage = spending.update();
  // A provider charges nothing for a call that it turns away.
  const wasTurnedAway = Boolean(providerError?.status) && usage.tokens === null;
  if (wasTurnedAway && isMetered(agent, assignment.model, settings.prices)) usage.costUsd ??= 0;
  const wasAnswered = Boolean(usage.tokens?.output);
  const failure = wasRefused
    ? budgetSpent
    : classifyFailure({ agent, access, exit, report, providerError, wasAnswered, assignment });
  return {
    failure: failure && { ...failure, reason: secrets.mask(failure.reason) },
    answer: finalAnswer(report, assignment, secrets),
    transcript: exit.output,
    usage,
    blockedHosts: exit.blockedHosts,
    strays: adapter.strays ?? [],
    ...(failure === null && report.outcome !== null && { outcome: report.outcome }),
  };
}

/** A typed answer is written as the block that other tools give. It is masked again, since JSON's escapes can hide a secret from the launcher. */
function finalAnswer({ answer, typedAnswer }: Report, { answer: format }: Assignment, secrets: Secrets): string {
  const isNeedless = format?.lastResort && readAnswer(answer, format).kind === "valid";
  if (!typedAnswer || !format || isNeedless) return secrets.mask(answer).trimEnd();
  const masked = JSON.stringify(
    typedAnswer,
    (_, value) => (typeof value === "string" ? secrets.mask(value) : value),
    2,
  );
  return fenced(masked, format.block);
}

/** A plugin that throws on odd output must fail one attempt, not the process that runs them all. */
function guardParser(report: Report, read: () => void): void {
  try {
    read();
  } catch (error) {
    report.fail("infrastructure", `its adapter could not read its output (${errorMessage(error)})`);
  }
}
