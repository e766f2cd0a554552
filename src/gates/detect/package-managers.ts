import type { PackageJson } from "../package-json.ts";
import type { Project } from "./detector.ts";

export interface PackageManager {
  name: "npm" | "pnpm" | "yarn" | "bun";
  install: string;
  /** What the install makes. */
  folders: string[];
  /** Runs an installed package's command, and never downloads one. */
  exec: string;
  run(script: string): string;
  /** In each workspace that has the script. */
  runEverywhere(script: string): string;
}

const folders = ["**/node_modules"];
const script = (name: string): string => (name === "test" ? name : `run ${name}`);

export async function packageManagerOf(project: Project, manifest: PackageJson): Promise<PackageManager> {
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
    runEverywhere: (name: string): string => `npm ${script(name)} --workspaces --if-present`,
  };
}

function pnpm(locked: boolean): PackageManager {
  return {
    name: "pnpm",
    install: `pnpm install ${locked ? "--frozen-lockfile" : "--no-lockfile"}`,
    folders,
    exec: "pnpm exec",
    run: (name: string): string => `pnpm run ${name}`,
    runEverywhere: (name: string): string => `pnpm --recursive --no-bail run ${name}`,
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
    runEverywhere: npm(locked).runEverywhere,
  };
}

function yarn(locked: boolean): PackageManager {
  return {
    ...classicYarn(locked),
    install: `yarn install ${locked ? "--immutable" : "--no-immutable"}`,
    folders: [...folders, ".pnp.*", ".yarn/{cache,unplugged,install-state.gz}", "~/.yarn/berry"],
    runEverywhere: (name: string): string => `yarn workspaces foreach --all run ${name}`,
  };
}

function bun(locked: boolean): PackageManager {
  return {
    name: "bun",
    install: `bun install ${locked ? "--frozen-lockfile" : "--no-save"}`,
    folders,
    exec: "bun run",
    run: (name: string): string => `bun run ${name}`,
    runEverywhere: (name: string): string => `bun run --filter '*' ${name}`,
  };
}
