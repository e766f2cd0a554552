// pre-commit clones its hooks at their first use. A gate's network does not allow that, so set-up does it.
import { unique } from "../../../util/lists.ts";
import type { Project } from "../detector.ts";
import type { Obstacle } from "./commands.ts";
import type { Meaning } from "./statements.ts";

const runsHooks = /^(?:pre[-_]commit|prek) /;

/** Where the hooks that a statement runs come from. Empty if it runs none, or only the repository's own. */
export async function hookSources({ lines }: Meaning, root: Project): Promise<URL[]> {
  if (!lines.some((line) => runsHooks.test(line))) return [];
  const settings = await root.text(".pre-commit-config.yaml");
  const addresses = [...settings.matchAll(/^[^#\n]*?\brepo: *["']?(\w+:\/\/[^\s"']+)/gm)].map(([, url = ""]) => url);
  return addresses.filter((address) => URL.canParse(address)).map((address) => new URL(address));
}

/** The command that fetches the hooks, with the same launcher as the script that runs them. */
export function hookInstallFor(script: string): string | undefined {
  const [start] = /^[^\n;&|]*?\bpre[-_]commit(?= run\b)/.exec(script) ?? [];
  return start && `${start} install-hooks`;
}

export function obstacleToHooks(
  script: string,
  { kind }: Meaning,
  sources: URL[],
  setupReaches: (url: URL) => boolean,
): Obstacle | undefined {
  const blocked = unique(sources.filter((url) => !setupReaches(url)).map(({ host }) => host)).join(", ");
  if (blocked) {
    return {
      kind: "checks",
      reason: `pre-commit's hooks come from ${blocked}, which \`network.setup\` does not allow`,
    };
  }
  return sources.length > 0 && kind === "check" && !hookInstallFor(script)
    ? {
        kind: "checks",
        reason: "set-up can fetch pre-commit's hooks only for a step that calls `pre-commit run` itself",
      }
    : undefined;
}
