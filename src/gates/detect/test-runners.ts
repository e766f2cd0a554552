import type { Gate } from "../../orchestrator/core/model/gate.ts";
import { captured } from "../reports/capture/capture.ts";
import type { OnFailure } from "../reports/retries.ts";
import { commandsRun } from "./commands.ts";
import type { DetectedGate, Project } from "./detector.ts";
import { parseCommands } from "./parsers/shell.ts";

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
  const commands = runs.map(({ words, mayFail }) => ({ text: words.join(" "), mayFail }));
  const isRetried = (failing: string): boolean =>
    commands.some(({ text, mayFail }) => !mayFail && isSameCommand(failing, text));
  const tolerated = commands.filter(({ mayFail }) => mayFail);
  if (runs.length === 0 || !tolerated.every(({ text }) => isRetried(text))) return undefined;
  return { ...captured(script), ...(tolerated.length > 0 && { retries: true }) };
}

/** A configured gate's own command is all that is known of it. */
export function onRunnerFailure({ run, report }: Gate): OnFailure {
  const commands = parseCommands(run).map(({ words, operator }) => ({ text: words.join(" "), operator }));
  const isRepeated = commands.some(
    ({ text, operator }, index) => operator === "||" && isSameCommand(text, commands[index + 1]?.text ?? ""),
  );
  if (isRepeated || report?.retries || run.includes("--rerun-fails")) return "retry";
  const endsInFallback = commands.at(-2)?.operator === "||";
  return endsInFallback && /^(?:true|:|exit 0|echo\b.*)$/.test(commands.at(-1)?.text ?? "") ? "ignore" : "unknown";
}

/** The second may add options, as in `pytest || pytest --last-failed`. */
function isSameCommand(first: string, second: string): boolean {
  return second === first || second.startsWith(`${first} -`);
}
