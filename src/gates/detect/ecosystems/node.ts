import { posix } from "node:path";
import { alreadyRuns } from "../commands.ts";
import type { Detected, DetectedGate, Detector, Project } from "../detector.ts";
import type { PackageJson } from "../parsers/package-json.ts";
import { installScriptName, parsePackageJson, readWorkspaces } from "../parsers/package-json.ts";
import { captureReport, testCommands } from "../test-runners.ts";

export const node: Detector = {
  name: "node",
  manifest: /^package\.json$/,
  standalone: /^(?:package-lock\.json|pnpm-lock\.yaml|yarn\.lock|bun\.lockb?)$/,
  async detect(project: Project): Promise<Detected> {
    const root = parsePackageJson(await project.text("package.json"));
    const manager = await detectPackageManager(project, root);
    const workspaces = await readWorkspaces(project, ".");
    const call = (...names: string[]): string | undefined => scriptCall(names, manager, root, workspaces);
    const hasBunTests =
      manager.name === "bun" && project.paths.some((path) => /[._](?:test|spec)\.[jt]sx?$/.test(path));
    const scripts = {
      lint: call("lint"),
      types: call("typecheck", "type-check", "types", "check-types", "check:types", "test:types", "tsc"),
      test: call("test") ?? (hasBunTests ? "bun test" : undefined),
    };
    const needsBuild = [{ ...root, folder: "." }, ...workspaces].some((member) => lacksEntryPoint(member, project));
    const gates = await withoutRepeats(scripts, project);
    const reusable = ![root, ...workspaces].some(buildsOwnCode) && !project.has("binding.gyp");
    return {
      install: { run: manager.install, ...(reusable && { reuse: { keyFiles, folders: manager.folders } }) },
      gates: await typesAfterBuild(gates, call("build"), needsBuild, project),
    };
  },
  report,
};

function report(script: string, project: Project): Promise<DetectedGate["report"]> {
  return captureReport(script, project, testCommands.node);
}

const keyFiles = [
  "**/package.json",
  "{package-lock.json,npm-shrinkwrap.json,pnpm-lock.yaml,yarn.lock,bun.lock,bun.lockb}",
  "{.npmrc,.yarnrc,.yarnrc.yml,pnpm-workspace.yaml,.pnpmfile.cjs,bunfig.toml,.nvmrc,.node-version}",
  "{patches,.yarn}/**",
];

/** The command for the first of these scripts that the root has, or else that a workspace has. */
function scriptCall(
  names: string[],
  manager: PackageManager,
  root: PackageJson,
  workspaces: PackageJson[],
): string | undefined {
  const own = names.find((name) => isRealScript(root.scripts[name]));
  if (own) return manager.run(own);
  const shared = names.find((name) => workspaces.some(({ scripts }) => isRealScript(scripts[name])));
  return shared && manager.runInWorkspaces(shared);
}

/** `npm init` writes a test script that only prints an error, and people write ones that only say there are no tests. */
function isRealScript(script: string | undefined): boolean {
  return script !== undefined && !/^\s*(?:echo [^&|;]*(?:(?:&&|;) *exit \d)?|exit 0|true|:)?\s*$/.test(script);
}

/** A script that another gate already runs gets no gate of its own. The tests always keep theirs. */
async function withoutRepeats(
  scripts: Record<"lint" | "types" | "test", string | undefined>,
  project: Project,
): Promise<DetectedGate[]> {
  const gates: DetectedGate[] = [];
  if (scripts.test) gates.push({ role: "test", run: scripts.test, report: await report(scripts.test, project) });
  for (const role of ["lint", "types"] as const) {
    const run = scripts[role];
    if (!run || (await alreadyRuns(gates.map((gate) => gate.run).join(" && "), run, project))) continue;
    gates.splice(scripts.test ? -1 : gates.length, 0, { role, run });
  }
  return gates;
}

/** The type check comes after the tests if they make the build, and otherwise makes it first if it needs it. */
async function typesAfterBuild(
  gates: DetectedGate[],
  build: string | undefined,
  needsBuild: boolean,
  project: Project,
): Promise<DetectedGate[]> {
  const [types, test] = ["types", "test"].map((role) => gates.find((gate) => gate.role === role));
  if (!types || !build || (await alreadyRuns(types.run, build, project))) return gates;
  if (test && (await alreadyRuns(test.run, build, project))) {
    return [...gates.filter((gate) => gate !== types), { ...types, needs: ["test"] }];
  }
  return gates.map((gate) => (gate === types && needsBuild ? { ...types, run: `${build} && ${types.run}` } : gate));
}

/** Until such a package is built, nothing that imports it can be type-checked. */
function lacksEntryPoint(
  { main, types, exports, folder }: PackageJson & { folder: string },
  project: Project,
): boolean {
  const entries = JSON.stringify([main, types, exports]).match(/(?<=")[^"*]+\.[cm]?[jt]s(?="[,\]}])/g) ?? [];
  return entries.some((entry) => !project.has(posix.join(folder, entry)));
}

/** Such an install holds a build or a copy of the repository's code, which a later tree must not be tested against. */
function buildsOwnCode({ scripts, dependencies, injects }: PackageJson): boolean {
  const builds = Object.entries(scripts).some(
    ([name, script]) => installScriptName.test(name) && !/^husky(?: install)?$/.test(script),
  );
  return builds || injects || Object.values(dependencies).some((source) => /^(?:file:|\.{0,2}\/)/.test(source));
}

interface PackageManager {
  name: "npm" | "pnpm" | "yarn" | "bun";
  install: string;
  /** The folders that the install creates. */
  folders: string[];
  run(script: string): string;
  /** Runs it in each workspace that has the script. */
  runInWorkspaces(script: string): string;
}

const folders = ["**/node_modules"];
const script = (name: string): string => (name === "test" ? name : `run ${name}`);

async function detectPackageManager(project: Project, manifest: PackageJson): Promise<PackageManager> {
  const [declared, version = ""] = manifest.packageManager.split("@");
  const uses = (name: string, ...files: string[]): boolean => (declared ? declared === name : project.has(...files));
  if (uses("pnpm", "pnpm-lock.yaml", "pnpm-workspace.yaml")) return pnpm(project.has("pnpm-lock.yaml"));
  if (uses("bun", "bun.lock", "bun.lockb", "bunfig.toml")) return bun(project.has("bun.lock", "bun.lockb"));
  if (uses("yarn", "yarn.lock")) {
    const modern = /^[2-9]/.test(version) || (await project.text("yarn.lock")).includes("\n__metadata:");
    return (modern ? yarn : classicYarn)(project.has("yarn.lock"));
  }
  return npm(project.has("package-lock.json", "npm-shrinkwrap.json"));
}

function npm(locked: boolean): PackageManager {
  return {
    name: "npm",
    install: `${locked ? "npm ci" : "npm install --no-package-lock"} --no-audit --no-fund`,
    folders,
    run: (name: string): string => `npm ${script(name)}`,
    runInWorkspaces: (name: string): string => `npm ${script(name)} --workspaces --if-present`,
  };
}

function pnpm(locked: boolean): PackageManager {
  return {
    name: "pnpm",
    install: `pnpm install ${locked ? "--frozen-lockfile" : "--no-lockfile"}`,
    folders,
    run: (name: string): string => `pnpm run ${name}`,
    runInWorkspaces: (name: string): string => `pnpm --recursive --no-bail run ${name}`,
  };
}

function classicYarn(locked: boolean): PackageManager {
  return {
    name: "yarn",
    install: `yarn install ${locked ? "--frozen-lockfile" : "--no-lockfile"}`,
    folders,
    run: (name: string): string => `yarn ${script(name)}`,
    // `yarn workspaces run` fails at a workspace that lacks the script.
    runInWorkspaces: npm(locked).runInWorkspaces,
  };
}

function yarn(locked: boolean): PackageManager {
  return {
    ...classicYarn(locked),
    install: `yarn install ${locked ? "--immutable" : "--no-immutable"}`,
    folders: [...folders, ".pnp.*", ".yarn/{cache,unplugged,install-state.gz}", "~/.yarn/berry"],
    runInWorkspaces: (name: string): string => `yarn workspaces foreach --all run ${name}`,
  };
}

function bun(locked: boolean): PackageManager {
  return {
    name: "bun",
    install: `bun install ${locked ? "--frozen-lockfile" : "--no-save"}`,
    folders,
    run: (name: string): string => `bun run ${name}`,
    runInWorkspaces: (name: string): string => `bun run --filter '*' ${name}`,
  };
}
