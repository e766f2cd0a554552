// What Divisi makes of a step that `uses` an action, which it cannot run.
import type { Step } from "./read.ts";

/** Checkouts, caches, uploads, notices and the toolchains that `versions.ts` reads. */
const plumbing =
  /^actions\/(?:checkout|cache|upload-|download-|setup-(?:node|python|go|java|dotnet)$)|cache|harden-runner|paths-filter|changed-files|skip-duplicate|cancel-workflow|alls-green|problem-matcher|free-disk|^(?:pnpm\/|ruby\/setup-ruby|oven-sh\/setup-bun|astral-sh\/setup-uv|actions-rs\/toolchain|gradle\/|jwlawson\/actions-setup-cmake|lukka\/get-cmake)|rust-toolchain$/;
const reports =
  /codecov|coveralls|coverage|codacy|codeclimate|qlty|report|comment|label|notify|slack|deploy|publish|release|pages|upload|attest|login|credentials|token|codspeed|benchmark|greet|assign|pre-commit-ci\/|dependency-submission/;
const installs = /setup|install|toolchain|mise-action|nix|micromamba|conda/;

/** `installs`: later commands may need what it would have installed. `reports`: it checks nothing. */
export function actionKind(action: string): "plumbing" | "reports" | "installs" | "checks" {
  if (plumbing.test(action) && !action.includes("apt")) return "plumbing";
  if (installs.test(action) || action.includes("apt")) return "installs";
  return reports.test(action) ? "reports" : "checks";
}

const pythonTools: [RegExp, string][] = [
  [/(?:install|actions|setup)-poetry/, "poetry"],
  [/setup-pdm/, "pdm"],
  [/^pypa\/hatch$/, "hatch"],
  [/^wntrblm\/nox$/, "nox"],
];

/** The script that does what the action does, where that is plain. An empty one leaves the install to the manifest. */
export function equivalentScript({ action, with: inputs }: Step): string | undefined {
  const input = (name: string): string => inputs[name]?.value.trim() ?? "";
  const [, tool] = pythonTools.find(([pattern]) => pattern.test(action)) ?? [];
  if (tool) {
    const version = /^\d+\.\d+\.\d+$/.test(input("version")) ? `==${input("version")}` : "";
    const settings = ["create", "in-project"].flatMap((key) =>
      /^(?:true|false)$/.test(input(`virtualenvs-${key}`))
        ? `poetry config virtualenvs.${key} ${input(`virtualenvs-${key}`)}`
        : [],
    );
    return [`pip install ${tool}${version}`, ...settings].join("\n");
  }
  if (action === "actions-rs/cargo") {
    const toolchain = input("toolchain") && `+${input("toolchain")} `;
    return `${input("use-cross") === "true" ? "cross" : "cargo"} ${toolchain}${input("command")} ${input("args")}`
      .replace(/\s+/g, " ")
      .trim();
  }
  if (/gradle-(?:build|command)-action$|setup-gradle$/.test(action) && input("arguments")) {
    return `./gradlew ${input("arguments").replace(/\s+/g, " ")}`;
  }
  if (action === "pre-commit/action") {
    return `pip install pre-commit\npre-commit run --show-diff-on-failure ${input("extra_args") || "--all-files"}`;
  }
  if (/^nick-\w+\/retry$/.test(action)) return input("command");
  return action === "bahmutov/npm-install" ? input("install-command") : undefined;
}

/** Why nothing of a job that has this step can be a gate, and whether the job checks anything. */
export function jobObstacle({ action, with: inputs }: Step): { reason: string; isCheck: boolean } | undefined {
  if (action.startsWith("github/codeql-action/init")) return { reason: "CodeQL runs only on GitHub", isCheck: true };
  if (action === "pypa/cibuildwheel") return { reason: "it builds wheels in containers", isCheck: true };
  if (/^autofix-ci\/|auto-commit|add-and-commit|create-pull-request/.test(action)) {
    return { reason: "it commits changes", isCheck: false };
  }
  const named = (name: string, own: RegExp): boolean =>
    Boolean(inputs[name]?.value) && !own.test(inputs[name]?.value ?? "");
  const isElsewhere =
    named("ref", /head|merge|github\.sha|^divisi$/) || named("repository", /github\./) || named("path", /^\.\/?$/);
  return action === "actions/checkout" && isElsewhere
    ? { reason: "it checks out another commit or repository, or into another folder", isCheck: true }
    : undefined;
}
