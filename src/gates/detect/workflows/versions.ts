// The toolchain versions that a job sets up, and how ordinary each is.
import { posix } from "node:path";
import type { Tree } from "../../../git/mirror.ts";
import type { ToolchainPin } from "../../../orchestrator/core/model/environment.ts";
import { readPins } from "../pins.ts";
import type { Job, Step } from "./read.ts";

type Files = Pick<Tree, "paths" | "read">;

/** Each action's tool, and the input that names its version. `INPUT-file` names a file that does. */
const setupActions: [RegExp, string, string][] = [
  [/^actions\/setup-node$/, "node", "node-version"],
  [/^actions\/setup-python$|^astral-sh\/setup-uv$|setup-pdm$/, "python", "python-version"],
  [/^actions\/setup-go$/, "go", "go-version"],
  [/^actions\/setup-java$/, "java", "java-version"],
  [/^actions\/setup-dotnet$/, "dotnet", "dotnet-version"],
  [/^ruby\/setup-ruby$/, "ruby", "ruby-version"],
  [/rust-toolchain$|^actions-rs\/toolchain$/, "rust", "toolchain"],
  [/^hecrj\/setup-rust-action$/, "rust", "rust-version"],
  [/^pnpm\/(?:action-)?setup$/, "pnpm", "version"],
  [/^astral-sh\/setup-uv$/, "uv", "version"],
  [/^oven-sh\/setup-bun$/, "bun", "bun-version"],
];

const setupCommands: [string, RegExp][] = [
  [
    "rust",
    /\brustup (?:default|update|install|toolchain (?:install|add)|override set)(?: --[\w-]+(?: minimal)?)* (stable|beta|nightly[\d-]*|\d[\d.]*)/,
  ],
  [
    "python",
    /\buv(?:x| [a-z]+)\b.* (?:--python|-p)[ =]["']?((?:pypy-?)?\d[\w.]*)|\buv python (?:install|pin) ["']?([\w.]+)/,
  ],
];

export async function jobPins({ steps, source }: Job, tree: Files): Promise<ToolchainPin[]> {
  const versions = new Map<string, string>();
  for (const step of steps) {
    for (const [tool, version] of await stepVersions(step, tree)) {
      if (/^[\w<>=^~*][\w <>=^~*.,/+|-]{0,63}$/.test(version)) versions.set(tool, version);
    }
  }
  return [...versions].map(([tool, version]) => ({ tool, version, source }));
}

async function stepVersions(step: Step, tree: Files): Promise<[string, string][]> {
  // Of several versions, the last is the default.
  const input = (name: string): string => step.with[name]?.value.trim().split("\n").at(-1)?.trim() ?? "";
  const found: [string, string][] = [];
  for (const [action, tool, name] of setupActions) {
    if (!action.test(step.action)) continue;
    const file = input(`${name}-file`) || /^\.\S+/.exec(input(name))?.[0];
    const fromRef = step.action === "dtolnay/rust-toolchain" ? channelOf(step.ref) : "";
    found.push([tool, (file && (await versionInFile(tool, posix.normalize(file), tree))) || input(name) || fromRef]);
  }
  const [, runtime, version] = /^(node|bun)@(.+)/.exec(input("runtime")) ?? [];
  if (runtime && version) found.push([runtime, version]);
  for (const [tool, pattern] of setupCommands) {
    const [, first, second] = pattern.exec(step.script.slice(0, 4096)) ?? [];
    found.push([tool, first ?? second ?? ""]);
  }
  const env = { ...step.inheritedEnv, ...step.env };
  found.push(["python", env.UV_PYTHON?.value ?? ""], ["rust", env.RUSTUP_TOOLCHAIN?.value ?? ""]);
  return found;
}

/** That action has a branch for each toolchain. Its `clippy` and `miri` are nightly builds. */
function channelOf(ref: string): string {
  if (/^(?:clippy|miri)$/.test(ref)) return "nightly";
  return /^(?:stable|beta|nightly|\d\.[\d.]+)$/.test(ref) ? ref : "stable";
}

/** Empty when the file gives only a floor, as `engines`, `requires-python` and the `go` line do. */
async function versionInFile(tool: string, path: string, tree: Files): Promise<string> {
  const pins = await readPins(tree, [path.slice(0, path.lastIndexOf("/") + 1)]);
  return pins.find((pin) => pin.source === path && pin.tool.startsWith(tool))?.version ?? "";
}

/** The versions that a developer is likeliest to have. */
const usual = { node: "22", python: "3.12", java: "17", ruby: "3.3", dotnet: "8", go: "stable", rust: "stable" };

export async function preferredVersions(tree: Files): Promise<Map<string, string>> {
  const pins = await readPins(tree);
  // asdf says `nodejs` and `golang`.
  const pinned = (tool: string): string | undefined =>
    pins.find((pin) => pin.tool.replace(/(?:js|lang)$/, "") === tool)?.version;
  return new Map(Object.entries(usual).map(([tool, version]) => [tool, pinned(tool) ?? version]));
}

/** A preview, or another implementation of the language. */
export function isUnusual(version: string): boolean {
  return /nightly|beta|alpha|canary|dev|head|tip|pypy|graal|jruby|truffle|preview|-ea|rc|\dt$/i.test(version);
}

/** Orders versions of one tool. A name such as `stable` or `3.x` counts as newer than any number. */
export function versionRank(tool: string, version: string): number {
  const [, major, minor] = /(\d+)(?:\.(\d+))?/.exec(version) ?? [];
  const rank = /^(?:python|go|rust|ruby)$/.test(tool) || (tool === "java" && major === "1") ? minor : major;
  if (rank === undefined) return version === "oldstable" ? newest - 1 : newest;
  return Number(rank) + (tool === "java" || rank === major ? 0 : 10 * Number(major));
}

export const newest = 500;

/** Zero for the preferred version, and more the further a version is from it. Older counts for more than newer. */
export function distance({ tool, version }: ToolchainPin, preferred: Map<string, string>): number {
  const wanted = preferred.get(tool);
  if (wanted === undefined || wanted === version) return 0;
  if (isUnusual(version) !== isUnusual(wanted)) return 10 * newest;
  const [rank, wantedRank] = [versionRank(tool, version), versionRank(tool, wanted)];
  if (rank === newest) return wantedRank === newest ? 0 : 1.2;
  return rank < wantedRank ? 1.5 * (wantedRank - rank) : rank - wantedRank;
}
