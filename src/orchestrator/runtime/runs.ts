import { readPlan } from "../../config/plan.ts";
import type { Driver } from "./driver.ts";
import { loadPolicy } from "./policy.ts";
import type { Runs } from "./ports.ts";
import { receiptOf, sealedCommit } from "./receipt.ts";
import { planContext } from "./roster.ts";
import { startRun } from "./start.ts";

export function runsOf(driver: Driver): Runs {
  const { store, reader, commits, report, availableAgents: roster } = driver;
  return {
    policy: (input) => loadPolicy(driver, input),
    readPlan: ({ file, content, policy, takenIds }) =>
      readPlan({ file, content, context: planContext(roster.agents, policy, takenIds) }),
    start: (run, alongside) => startRun(driver, run, alongside),
    submit: (run, fact) => store.transaction((tables) => report(tables, run, [fact])),
    state: (run) => reader.state(run),
    async mirror(id) {
      // Asked for rarely, and maybe long after the run: by then the mirror may be gone.
      const run = await reader.state(id);
      commits.recheck(run);
      return commits.mirror(run);
    },
    receipt: (run) => receiptOf(driver, run),
    sealedCommit: (run) => sealedCommit(driver, run),
  };
}
