// Names what an agent wrote that does not land. Running a build or the tests leaves much behind, so the files that the
// task is about come first, and the rest share one notice.
import { extname } from "node:path";
import { parentDirectories } from "../../git/names.ts";
import type { TaskOutline } from "../../orchestrator/core/model/plan.ts";
import type { Notice } from "../../orchestrator/core/model/values.ts";
import { groupBy } from "../../util/lists.ts";
import { pathMatcher } from "../../util/path-matcher.ts";
import { clip, listed } from "../../util/text.ts";
import type { LeftOutFile, SkipReason } from "../../worktrees/worktree.ts";

const explanations: Record<SkipReason, string> = {
  ignored: "Not committed, because a `.gitignore` matches and has no exception",
  setup: "Not committed, as set-up's output or in a folder of it",
  tool: "Not committed, as part of a cache or of installed packages",
  stray: "Not committed, because the agent's own program keeps its files there",
  unstorable: "Not committed, because git cannot store such a name or kind of file",
  empty: "Not committed, because git cannot store an empty folder",
};

const maxListed = 6;
const maxByProducts = 50;
/** A folder with more left-out files is named in their place. */
const maxPerDirectory = 3;

export function leftOutNotices(files: LeftOutFile[], task: Pick<TaskOutline, "files" | "signals">): Notice[] {
  const signalled = (task.signals ?? []).flatMap((signal) =>
    "exists" in signal ? signal.exists : "contains" in signal ? signal.contains.path : [],
  );
  const [named, owns] = [new Set([...task.files, ...signalled]), pathMatcher(task.files)];
  const groups = groupBy(files, ({ path, reason }) => {
    if (named.has(path)) return "named";
    if (reason === "stray" || reason === "tool") return reason;
    return owns(path) ? "owned" : "other";
  });
  const explained = (group: "named" | "owned", toNames: (files: LeftOutFile[]) => string[]): Notice[] =>
    [...groupBy(groups.get(group) ?? [], ({ reason }) => reason)].map(([reason, alike]) =>
      notice(explanations[reason], toNames(alike)),
    );
  const rest = [...summarize(groups.get("other") ?? [], maxPerDirectory), ...summarize(groups.get("tool") ?? [], 0)];
  return [
    ...explained("named", (alike) => alike.map(({ path }) => path).sort()),
    ...explained("owned", (alike) => summarize(alike, maxPerDirectory)),
    ...(rest.length > 0 ? [byProductsNotice(rest)] : []),
  ];
}

/** A build makes many files of one kind or in one place, so the unusual ones come first. */
function summarize(files: LeftOutFile[], maxFiles: number): string[] {
  const byExtension = groupBy(files, ({ path }) => extname(path));
  return [...groupBy(files, ({ directory }) => directory)]
    .flatMap(([directory, inside]) =>
      inside.length > maxFiles && directory !== "."
        ? { name: `${directory}/`, alike: inside.length }
        : inside.map(({ path }) => ({ name: path, alike: byExtension.get(extname(path))?.length ?? 0 })),
    )
    .sort((a, b) => a.alike - b.alike || (a.name < b.name ? -1 : 1))
    .map(({ name }) => name);
}

function byProductsNotice(names: string[]): Notice {
  const byProducts = names.slice(0, maxByProducts);
  return { ...notice("Not committed, and probably left by a build, a test or an install", names), byProducts };
}

function notice(explanation: string, names: string[]): Notice {
  const holdsAll = (directory: string): boolean => names.every((name) => name.startsWith(`${directory}/`));
  const path = parentDirectories(names[0] ?? "").findLast(holdsAll) ?? ".";
  return { kind: "left-out-file", path, detail: clip(`${explanation}: ${listed(names, maxListed)}.`, 1000) };
}
