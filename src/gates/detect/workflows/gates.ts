// Turns the chosen checks into gates.
import { defaults } from "../../../config/defaults.ts";
import type { Gate } from "../../../orchestrator/core/model/gate.ts";
import { compact, unique } from "../../../util/lists.ts";
import type { Project } from "../detector.ts";
import { joinStatements } from "./script.ts";
import { type Check, makesFiles } from "./select.ts";
import { findReport } from "./statements.ts";

export async function toGates(checks: Check[], project: (folder: string) => Project): Promise<Gate[]> {
  const names = nameChecks(checks);
  const gates = checks.map(async (check, index): Promise<Gate> => {
    const { main, statements } = check.task;
    const buildsItself = check.task.own.every((line) => line.startsWith("cargo "));
    const earlier = checks
      .slice(0, index)
      .filter((other) => check.after.includes(other) && makesFiles(other.task) && !buildsItself);
    const needs = compact(earlier.map((other) => names.get(other)));
    const paths = pathsOf(check);
    const report = await findReport(main, project(main.folder));
    const reporting = statements.map((each) => (report && each === main ? { ...main, script: report.command } : each));
    return {
      name: names.get(check) ?? "",
      run: joinStatements(statements),
      timeoutMs: defaults.gateTimeoutMs,
      detected: true,
      report: report
        ? { ...report, command: joinStatements(reporting), ...(report.files && { files: main.folder + report.files }) }
        : null,
      source: check.plan.job.source,
      ...(needs.length > 0 && { needs }),
      ...(paths && { paths }),
    };
  });
  return Promise.all(gates);
}

/** A workflow's filter, where it means the same to Divisi's globs and no other workflow wants the check. */
function pathsOf({ plan: { job }, isShared }: Check): string[] | undefined {
  const globs = job.paths?.map((glob) => glob.replace(/(^|\/)\*\*(?=\.\w+$)/, "$1**/*"));
  const isPlain = (glob: string): boolean =>
    glob.split("/").every((part) => /^(?:\*\*|(?:[\w.@ -]|\*(?!\*))+)$/.test(part));
  return !isShared && globs?.length && globs.every(isPlain) ? globs : undefined;
}

/** The plainest check of each role gets the role's name. The others get their script's, or what sets them apart. */
function nameChecks(checks: Check[]): Map<Check, string> {
  const names = new Map<Check, string>();
  const claim = (check: Check): number => {
    const { role, task, main } = check.task;
    return (main.folder ? 4 : 0) + (task === undefined || task === role ? 0 : 1) + (check.plan.job.paths ? 2 : 0);
  };
  for (const check of [...checks].sort((a, b) => claim(a) - claim(b))) {
    const taken = [...names.values()];
    const choices = nameChoices(check);
    const numbered = checks.map((_, index) => `${choices[0]}-${index + 2}`);
    // `test` is kept for the tests, also when it is the manifest that has them.
    const isFree = (name: string): boolean => !taken.includes(name) && (name !== "test" || check.task.role === "test");
    names.set(check, [...choices, ...numbered].find(isFree) ?? "");
  }
  return names;
}

function nameChoices({ task: { role, task, main, own }, plan: { job } }: Check): string[] {
  const [program, subcommand] =
    own.find((line) => !/^(?:cd|set|echo|export|\[|test|for)\b/.test(line))?.split(" ") ?? [];
  const tool = /^(?:cargo|go|git|dotnet)$/.test(program ?? "") ? subcommand : program;
  const base = role === "other" ? slug(task ?? tool ?? job.id) || "check" : role;
  const flags = own
    .join(" ")
    .match(/(?<= --)[a-z][\w-]*/g)
    ?.filter((flag) => !/^(?:verbose|locked|tests|workspace|all)$/.test(flag));
  const qualified = (text: string | undefined): string => {
    const words = slug(text ?? "");
    return words === "" || words.split("-").includes(base) ? words : `${base}-${words}`;
  };
  const values = Object.values(job.leg).filter(
    (value) => typeof value === "string" && /^[a-z]/i.test(value) && main.script.includes(value),
  );
  const details = [
    main.folder,
    task,
    values.join("-"),
    flags?.join("-"),
    role === "test" || role === "build" ? "" : tool,
    job.id,
  ];
  return unique(compact([base, ...details.map(qualified)]));
}

function slug(text: string): string {
  return text
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, "-")
    .slice(0, 32)
    .replace(/^-|-$/g, "");
}
