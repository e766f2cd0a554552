import type { Tables } from "../../store/store.ts";
import { UserError } from "../../util/errors.ts";
import { clip, listed } from "../../util/text.ts";
import { rulesVersion } from "../core/decide.ts";
import type { Route } from "../core/model/policy.ts";
import { plannerRoutes, taskRoutes } from "../core/routing.ts";
import { maskedJson, outlineOf } from "./blobs.ts";
import type { Driver } from "./driver.ts";
import type { NewRun } from "./ports.ts";
import { routeProblems, usableAgents } from "./roster.ts";

/** What a prompt adds to the request. */
const promptOverheadBytes = 3000;

export async function startRun(
  driver: Driver,
  run: NewRun,
  alongside?: (tables: Tables) => Promise<void>,
): Promise<boolean> {
  const { store, secrets, report } = driver;
  const { id, target, exclusive, request, plan, ...terms } = run;
  const requestJson = maskedJson(request, secrets);
  checkCommands(driver, run);
  checkRoutes(driver, run, Buffer.byteLength(requestJson) + promptOverheadBytes);

  return store.transaction(async (tables) => {
    const { forge, repository, issue, pull, branch, parent } = terms;
    const title = clip(secrets.mask(request.title), 500, "…");
    const times = { createdAt: new Date().toISOString(), sealedAt: null };
    const row = { id, forge, repository, issue, pull, branch, parent, title, target, exclusive, ...times };
    if (!(await tables.runs.insert({ ...row, status: "planning", costUsd: null }))) return false;

    const data = {
      ...terms,
      rules: rulesVersion,
      request: await tables.blobs.put(id, "record", requestJson),
      plan: plan && outlineOf(plan, await tables.blobs.put(id, "record", maskedJson(plan, secrets))),
    };
    await alongside?.(tables);
    return report(tables, id, [{ type: "run.requested", data }]);
  });
}

/** Commands are run as the log holds them, and one that had been masked would not be the repository's gate. */
function checkCommands({ secrets }: Driver, { policy: { setup, gates } }: NewRun): void {
  const steps = [...(setup ? [{ ...setup, name: "setup" }] : []), ...gates];
  const names = steps.filter(({ run }) => secrets.mask(run) !== run).map(({ name }) => name);
  if (names.length === 0) return;
  throw new UserError({
    cause: `The command of ${listed(names)} holds a token, or the value of a variable that the operator passes in, and the audit log would publish it.`,
    remedy: "Write the variable's name there, as in `$NAME`, or move the command into a script.",
  });
}

/** Every agent that the run may come to use is checked before any of them is paid. */
function checkRoutes(
  { availableAgents: roster }: Driver,
  { plan, policy: { routing } }: NewRun,
  promptBytes: number,
): void {
  const anyTask = { id: "", title: "", files: [], needs: [] };
  const tasks = plan?.tasks.filter(({ origin }) => !origin || origin.kind === "resolve" || origin.kind === "apply") ?? [
    anyTask,
    ...Object.keys(routing.roles).map((role) => ({ ...anyTask, role })),
  ];
  const routes: Route[][] = [
    ...(plan ? [] : [plannerRoutes(routing)]),
    ...tasks.map((task) => taskRoutes(routing, task)),
  ];
  if (routes.some((options) => options.length === 0)) {
    throw new UserError({
      cause: "No agent is chosen, and none that `auto` may choose is installed with its credentials.",
      remedy: `Install one and set its key, or name one with \`agent\` or --agent. ${usableAgents(roster.agents)}`,
    });
  }
  const planner = plan ? undefined : routes[0]?.[0]?.agent;
  const problems = [
    ...routeProblems(roster, routes.flat(), promptBytes),
    ...(planner && !roster.agents.find(planner)?.canPlan
      ? [`\`${planner}\` cannot plan. Set \`planner\`, or give a plan.`]
      : []),
  ];
  if (problems.length > 0) throw new UserError({ cause: "The run did not start.", remedy: problems.join(" ") });
}
