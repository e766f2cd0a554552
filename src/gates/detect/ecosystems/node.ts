import { posix } from "node:path";
import picomatch from "picomatch";
import { parseYaml, stringsAt } from "../../../util/documents.ts";
import type { Detected, DetectedGate, Detector, Project } from "../detector.ts";
import { reportCommand } from "../node-reports.ts";
import type { PackageJson } from "../parsers/package-json.ts";
import { installScriptName, parsePackageJson } from "../parsers/package-json.ts";

export const node: Detector = {
  name: "node",
  manifest: /^package\.json$/,
  standalone: /^(?:package-lock\.json|pnpm-lock\.yaml|yarn\.lock|bun\.lockb?)$/,
  async detect(project: Project): Promise<Detected> {
    const root = parsePackageJson(await project.text("package.json"));
    const manager = await detectPackageManager(project, root);
    const workspaces = await readWorkspaces(project, root);
    const gates = roles.flatMap((role) => {
      const gate = scriptGate(role, manager, root, workspaces) ?? toolGate(role, manager, root, project);
      return gate ? [gate] : [];
    });
    const reusable = ![root, ...workspaces].some(buildsOwnCode) && !project.has("binding.gyp");
    return {
      install: { run: manager.install, ...(reusable && { reuse: { keyFiles, folders: manager.folders } }) },
      gates,
    };
  },
};

const roles = ["lint", "types", "test"] as const;
type Role = (typeof roles)[number];

const scriptNames: Record<Role, string[]> = {
  lint: ["lint"],
  types: ["typecheck", "type-check", "types", "check-types", "check:types", "test:types", "tsc"],
  test: ["test"],
};

const keyFiles = [
  "**/package.json",
  "{package-lock.json,npm-shrinkwrap.json,pnpm-lock.yaml,yarn.lock,bun.lock,bun.lockb}",
  "{.npmrc,.yarnrc,.yarnrc.yml,pnpm-workspace.yaml,.pnpmfile.cjs,bunfig.toml,.nvmrc,.node-version}",
  "{patches,.yarn}/**",
];

async function readWorkspaces(project: Project, root: PackageJson): Promise<PackageJson[]> {
  const globs = [...root.workspaces, ...stringsAt(parseYaml(await project.text("pnpm-workspace.yaml")), "packages")];
  const manifests = (negated: boolean): string[] =>
    globs
      .filter((glob) => glob.startsWith("!") === negated)
      .map((glob) => posix.join(glob.replace(/^!/, ""), "package.json"));
  // Not `pathMatcher`: in the package managers' own rules, a wildcard skips hidden folders and `!` excludes.
  const isMember = picomatch(manifests(false), { ignore: [...manifests(true), "**/node_modules/**"] });
  const paths = project.paths.filter((path) => path !== "package.json" && isMember(path));
  return Promise.all(paths.map(async (path) => parsePackageJson(await project.text(path))));
}

function scriptGate(
  role: Role,
  manager: PackageManager,
  root: PackageJson,
  workspaces: PackageJson[],
): DetectedGate | null {
  const has = ({ scripts }: PackageJson, name: string): boolean => isRealScript(scripts[name]);
  const own = scriptNames[role].find((name) => has(root, name));
  const name = own ?? scriptNames[role].find((script) => workspaces.some((member) => has(member, script)));
  if (!name) return null;
  const call = own ? manager.run(name) : manager.runInWorkspaces(name);
  return { role, run: call, ...(role === "test" && { report: reportCommand(call, root, workspaces) }) };
}

/** `npm init` writes a test script that only prints an error, and people write ones that only say there are no tests. */
function isRealScript(script: string | undefined): boolean {
  return script !== undefined && !/^\s*(?:echo [^&|;]*(?:(?:&&|;) *exit \d)?|exit 0|true|:)?\s*$/.test(script);
}

/** The fallback for a role with no script, if the tool is installed and configured. */
const tools = [
  { role: "types", dependency: "typescript", settings: /^tsconfig\.json$/, run: "tsc --noEmit" },
  { role: "lint", dependency: "@biomejs/biome", settings: /^biome\.jsonc?$/, run: "biome lint ." },
  { role: "lint", dependency: "eslint", settings: /^(?:eslint\.config\.|\.eslintrc)/, run: "eslint ." },
];

function toolGate(role: Role, manager: PackageManager, root: PackageJson, project: Project): DetectedGate | null {
  const has = (file: RegExp): boolean => project.paths.some((path) => file.test(path));
  if (role === "test" && manager.name === "bun" && has(/[._](?:test|spec)\.[jt]sx?$/)) {
    return { role, run: "bun test", report: reportCommand("bun test", root, []) };
  }
  const tool = tools.find((it) => it.role === role && it.dependency in root.dependencies && has(it.settings));
  return tool ? { role, run: `${manager.exec} ${tool.run}` } : null;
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
  /** Runs an installed package's command, and never downloads one. */
  exec: string;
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
    exec: "npx --no --",
    run: (name: string): string => `npm ${script(name)}`,
    runInWorkspaces: (name: string): string => `npm ${script(name)} --workspaces --if-present`,
  };
}

function pnpm(locked: boolean): PackageManager {
  return {
    name: "pnpm",
    install: `pnpm install ${locked ? "--frozen-lockfile" : "--no-lockfile"}`,
    folders,
    exec: "pnpm exec",
    run: (name: string): string => `pnpm run ${name}`,
    runInWorkspaces: (name: string): string => `pnpm --recursive --no-bail run ${name}`,
  };
}

function classicYarn(locked: boolean): PackageManager {
  return {
    name: "yarn",
    install: `yarn install ${locked ? "--frozen-lockfile" : "--no-lockfile"}`,
    folders,
    exec: "yarn run",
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
    exec: "bun run",
    run: (name: string): string => `bun run ${name}`,
    runInWorkspaces: (name: string): string => `bun run --filter '*' ${name}`,
  };
}
