import { captured } from "../reports/capture/capture.ts";
import { commandsRun } from "./commands.ts";
import type { DetectedGate, Project } from "./detector.ts";

/** Each matches a whole command, as its words with spaces between them. Any wrapper may come before the runner. */
export const testCommands = {
  node: new RegExp(
    [
      "(?:^|[ /])(?:jest|vitest|_?mocha|ava|tap|tape|uvu|jasmine|bnt)(?:\\.m?js)?(?: |$)",
      // Its runner may start in a way that cannot be read here.
      "^(?:npm|pnpm|yarn|bun) (?:run )?test$",
      "\\b(?:bun|react-scripts|craco) test\\b",
      "(?:^| )(?:node|tsx) (?:.*[ /._-])?(?:test|spec)s?\\b",
    ].join("|"),
  ),
  go: /(?:^|[ /])(?:go test|gotestsum)(?: |$)/,
  cargo: /(?:^|[ /])cargo (?:\+\S+ )?test(?: |$)/,
};

/** These may name a runner without running it. */
const namesOnly =
  /^(?:echo|printf|export|which|command|rm|mkdir|cp|mv|cat|(?:npm|pnpm|yarn|bun|go|cargo) (?:i|install|add|rm|uninstall|remove|ls|get))(?: |$)/;

/** How to get results for each test from a script, if it reaches one of these runners. */
export async function captureReport(
  script: string,
  project: Project,
  ...runners: RegExp[]
): Promise<DetectedGate["report"]> {
  const runs = (await commandsRun(script, project)).filter(({ words }) => {
    const command = words.join(" ");
    return !namesOnly.test(command) && runners.some((runner) => runner.test(command));
  });
  // A failure in a report fails the gate, which a script such as `jest || true` does not want.
  return runs.length > 0 && !runs.some(({ mayFail }) => mayFail) ? captured(script) : undefined;
}
