// The likely cause of each failure in a rehearsal, and its remedy.
import type { BlockedHost, Gate, Round, Setup, Verdict } from "../../orchestrator/core/model/gate.ts";
import type { Policy } from "../../orchestrator/core/model/policy.ts";
import type { FailureCode } from "../../orchestrator/core/model/values.ts";
import type { Problem } from "../../util/errors.ts";
import { compact, unique } from "../../util/lists.ts";
import { pathMatcher } from "../../util/path-matcher.ts";
import { formatDuration, inlineCode, listed } from "../../util/text.ts";

export type RoundResults = Pick<Round, "setup" | "verdicts" | "blockedHosts" | "toolchains">;

interface Evidence {
  policy: Policy;
  round: RoundResults;
  /** All that the failed command printed. */
  output: string;
}

const settingsFile = ".github/divisi.yml";

/** What the round shows to have gone wrong around a failed command. `gate` is null for set-up. */
export function likelyCauses(evidence: Evidence, gate: Gate | null): Problem[] {
  const service = failedService(evidence);
  if (service) return [service];
  return compact([
    gate && timeout(evidence, gate),
    blockedHosts(evidence, gate ? "gates" : "setup"),
    gate && missingSetup(evidence, gate),
    missingProgram(evidence),
    missingServer(evidence),
    ...toolchainMismatches(evidence),
  ]);
}

/** For a failure on HEAD with no likelier cause. */
export function failedSetup({ detected }: Setup): Problem {
  return {
    cause: "No run can start while set-up fails.",
    remedy: detected
      ? `If this is not how the repository is installed, set \`setup\` in ${settingsFile}.`
      : `Make it work in a fresh clone, or change \`setup\` in ${settingsFile}.`,
  };
}

/** For a gate on HEAD with no likelier cause: what to do if it is red, or green but of less use than it could be. */
export function gateAdvice(round: RoundResults, gate: Gate, verdict: Verdict): Problem[] {
  if (verdict.result !== "passed") return [redGate(gate)];
  return compact([verdict.flaky && flakyGate, lacksResults(round, gate, verdict) && noTestResults(gate)]);
}

export const noGate: Problem = {
  cause: "No gate was found.",
  remedy: `Name the commands that a change must pass in ${settingsFile}, as in \`gates: { test: ./run-tests }\`. \`divisi init\` writes that file, and a rehearsal reads it before it is committed.`,
};

/** Settings that are valid, but cannot do their job in a tree of these files. A green round does not show them. */
export function idleSettings({ setup, gates, cache }: Policy, files: string[]): Problem[] {
  const unmatched = (globs: string[]): string[] => globs.filter((glob) => !files.some(pathMatcher([glob])));
  const remedy = `Correct it in ${settingsFile}. Globs start at the repository's root.`;
  const idlePaths = gates.map(({ name, detected, paths = [] }) => {
    const globs = detected ? [] : unmatched(paths);
    const effect =
      globs.length === paths.length ? "hardly any task runs that gate" : "a task may skip that gate wrongly";
    const cause = `In ${inlineCode(`gates.${name}.paths`)}, no committed file matches ${listed(globs)}, so ${effect}.`;
    return globs.length > 0 && { cause, remedy };
  });
  if (cache && setup?.detected !== false) {
    const cause = "`cache` is not used, because it serves only a configured set-up.";
    return compact([...idlePaths, { cause, remedy: `Set \`setup\` in ${settingsFile}, or remove \`cache\`.` }]);
  }
  const idleKey = cache &&
    unmatched(cache.key).length === cache.key.length && {
      cause: `\`cache\` is not used, because its \`key\` matches no committed file: ${listed(cache.key)}.`,
      remedy,
    };
  return compact([...idlePaths, idleKey]);
}

/** What would let such a change land. A refusal with no code states its own remedy. */
export function refusalRemedy(code: FailureCode | undefined): string | null {
  switch (code) {
    case "tests-weakened":
      return "A task may do this when its plan sets `changesTests: true`.";
    case "gates-failed":
    case "tests-broken":
    case "setup-failed":
      return "An agent would be shown the failure, and try again. If this commit passed in CI, compare the command with CI's.";
    default:
      return null;
  }
}

function blockedHosts({ round }: Evidence, phase: BlockedHost["phase"]): Problem | null {
  const hosts = unique(round.blockedHosts.filter((blocked) => blocked.phase === phase).map(({ host }) => host));
  if (hosts.length === 0) return null;
  return {
    cause: `The sandbox blocked ${listed(hosts)}.`,
    remedy: `If that is the cause, add ${hosts.length === 1 ? "it" : "them"} to \`network.${phase}\` in server.yml.`,
  };
}

/** As dash, Bash, env, make, Node and Go say it. */
const notFoundPatterns = [
  /^\S+: (?:(?:line )?\d+: (?:exec: )?|(?=\S+: command))([^\s:]+): (?:command )?not found$/m,
  /^(?:\S*env|g?make(?:\[\d+\])?|\S*sh(?:: line \d+)?): ['‘]?([^\s:'’]+)['’]?: No such file or directory$(?!\n.*No rule to make)/m,
  /\bspawn(?:Sync)? (\S+) ENOENT/,
  /exec: "([^"\s]+)": executable file not found/,
];

function missingProgram({ output }: Pick<Evidence, "output">): Problem | null {
  const [program] = compact(notFoundPatterns.map((pattern) => pattern.exec(output)?.[1]));
  if (!program) return null;
  const cause = `${inlineCode(program)} was not found.`;
  if (/^[^/].*\//.test(program)) {
    return {
      cause,
      remedy: "A checkout has only what is committed and what set-up makes. Commit it, or make it in `setup`.",
    };
  }
  return {
    cause,
    remedy:
      "Install it on this machine's PATH, or have `setup` install it. If it is installed, add its folder to `mounts` in server.yml, so that the sandbox shows it.",
  };
}

const missingModule = /Cannot find (?:module|package)|No module named|cannot load such file/;

/** Naming a gate also ends the detection of set-up, which is easily missed. */
function missingSetup({ policy, output }: Evidence, { detected }: Gate): Problem | null {
  if (detected || policy.setup || !(missingModule.test(output) || missingProgram({ output }))) return null;
  return {
    cause: "Nothing was installed: once `gates` are named, set-up is not detected.",
    remedy: `If it needs the repository's dependencies, set \`setup\` in ${settingsFile}. \`divisi init --json\` shows what would be detected.`,
  };
}

function failedService({ output }: Evidence): Problem | null {
  const name = /^\[divisi\] The service `([^`]+)`/m.exec(output)?.[1];
  if (!name) return null;
  const program = missingProgram({ output });
  return {
    cause: `The service ${inlineCode(name)} did not start, so the gate was not run.${program ? ` ${program.cause}` : ""}`,
    remedy: program?.remedy ?? `Check its \`run\` and \`ready\` under \`services\` in ${settingsFile}.`,
  };
}

const servers: [name: string, pattern: RegExp][] = [
  ["PostgreSQL", /\b5432\b/],
  ["MySQL", /\b3306\b|mysqld?\.sock|MySQL server/],
  ["Redis", /\b6379\b/],
  ["MongoDB", /\b27017\b/],
  ["Memcached", /\b11211\b/],
  ["RabbitMQ", /\b5672\b/],
  ["Elasticsearch", /\b9200\b/],
];

function missingServer({ output, policy }: Evidence): Problem | null {
  const refusals =
    output.match(/^.*(?:ECONNREFUSED|refused|(?:could not|can't|cannot) connect|connection to server).*$/gim) ?? [];
  const [name] = servers.find(([, pattern]) => refusals.some((line) => pattern.test(line))) ?? [];
  if (!name) return null;
  return {
    cause: `It could not connect to ${name}, and a sandbox does not reach this machine's servers.`,
    remedy:
      policy.services.length > 0
        ? `Check that \`services\` in ${settingsFile} starts it on that port, with a \`ready\` command that waits for it.`
        : `Add it to \`services\` in ${settingsFile}, which starts one in each sandbox.`,
  };
}

function toolchainMismatches({ round }: Evidence): Problem[] {
  return (round.toolchains ?? []).flatMap(({ tool, version, unmet, reason }) =>
    unmet
      ? {
          cause: `It ran ${version ? `with ${tool} ${version}` : `without ${tool}`}, and ${unmet.source} asks for ${unmet.version}.`,
          remedy:
            reason ??
            "If that is the cause, install that version with a version manager, or set `toolchains.folders` or `toolchains.install` in server.yml.",
        }
      : [],
  );
}

function timeout({ output }: Evidence, gate: Gate): Problem | null {
  if (!output.includes("[divisi] The gate was stopped after")) return null;
  return {
    cause: `It did not end within ${formatDuration(gate.timeoutMs)}.`,
    remedy: `Give it a command that does not wait or watch, or raise ${gateSetting(gate, "timeout")}`,
  };
}

function redGate({ detected }: Gate): Problem {
  return {
    cause: "It fails in a clean checkout.",
    remedy: detected
      ? `Fix what it reports. If this is not how the repository is checked, set \`setup\` and \`gates\` in ${settingsFile}.`
      : "Fix what it reports. If it passes in your own checkout, it needs a file that is not committed, a step in `setup`, or a variable that `env.gates` in server.yml must pass.",
  };
}

const flakyGate: Problem = {
  cause: "Its result depends on chance.",
  remedy: "Fix the test that failed: whenever it fails twice in a row, a good change is refused.",
};

/** Only a gate that runs tests is expected to report them. */
function lacksResults({ verdicts }: RoundResults, { name, run, report }: Gate, verdict: Verdict): boolean {
  if (verdict.tests) return false;
  const isTest = (text: string): boolean => /test|spec/i.test(text);
  if (report || isTest(name)) return true;
  return isTest(run) && verdicts.every(({ tests, gate }) => !tests && !isTest(gate));
}

function noTestResults(gate: Gate): Problem {
  return {
    cause: "It gave no results for each test, so a removed or skipped test is looked for only in the source.",
    remedy: `Have it write JUnit files, and name them in ${gateSetting(gate, "report")}`,
  };
}

/** Ends a sentence. A key cannot be set for a detected gate alone. */
function gateSetting({ name, detected }: Gate, key: string): string {
  const setting = `${inlineCode(`gates.${name}.${key}`)} in ${settingsFile}.`;
  return detected ? `${setting} That ends detection, so list \`setup\` and every gate there.` : setting;
}
