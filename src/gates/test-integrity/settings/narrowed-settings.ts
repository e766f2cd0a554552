import { posix } from "node:path";
import { listed } from "../../../util/text.ts";
import { unmatched } from "../../reports/test-results.ts";
import { type Comparison, readBoth } from "../comparison.ts";
import { isNamedAsTest, isTestCode } from "../file-kinds.ts";
import { pathsMatching } from "../path-patterns.ts";
import { withTimeout } from "../timeout.ts";
import type { Weakening } from "../weakening.ts";
import { type SettingsRule, settingsRules } from "./rules.ts";
import { extractSettings, settingValues } from "./values.ts";

/** Changes to a tool's settings that make a gate check less. `commands` says which tools the gates use. */
export async function narrowedSettings(comparison: Comparison, commands: string): Promise<Weakening[]> {
  const weakenings: Weakening[] = [];
  const remedy = "Undo that, and make the code pass as the settings stand.";
  for (const rule of settingsRules.filter(({ tool }) => tool.test(commands))) {
    const sectionsByName = new Map(Object.entries(rule.sections ?? {}));
    const isSettings = (name: string): boolean => rule.files.test(name) || sectionsByName.has(name);
    const files = await Promise.all(
      comparison.changes
        .filter(({ path }) => isSettings(posix.basename(path)))
        .map(async ({ path, status }) => ({ path, status, ...(await readBoth(comparison, path)) })),
    );
    for (const { path, status, ...file } of files) {
      const name = posix.basename(path);
      const sections = sectionsByName.get(name);
      const before = extractSettings(name, file.before, sections);
      const after = extractSettings(name, file.after, sections);
      if (before === after) continue;
      const found = (what: string, items: string[]): void => {
        if (items.length > 0) weakenings.push({ path, what: `\`${path}\` ${what} ${listed(items, 3)}.`, remedy });
      };
      found("now leaves out", await droppedFiles(comparison, rule, posix.dirname(path), before, after));
      // A deleted file may have moved, along with its rules.
      if (status !== "deleted") found("loosens a gate at", loosenings(rule, before, after));
    }
  }
  return weakenings;
}

function loosenings({ addOnly, removeOnly, weakeningText }: SettingsRule, before: string, after: string): string[] {
  const beyond = (values: string[], others: string[]): string[] => unmatched(values, others, String);
  const enabled = (keys: string | undefined, text: string): string[] =>
    (keys ? settingValues(text, keys) : []).filter((value) => !/^false$/i.test(value));
  const marked = (text: string): string[] =>
    ((weakeningText && text.match(weakeningText)) || []).map((mark) => mark.replace(/["'\s]+/g, " ").trim());
  return [
    ...beyond(enabled(addOnly, before), enabled(addOnly, after)),
    ...beyond(enabled(removeOnly, after), enabled(removeOnly, before)),
    ...beyond(marked(after), marked(before)),
  ];
}

/** Files that the tool checked under the old settings, and does not under the new. */
async function droppedFiles(
  { after: tree }: Comparison,
  { covers, onlyTests, include, exclude }: SettingsRule,
  folder: string,
  before: string,
  after: string,
): Promise<string[]> {
  const paths = (await tree.paths())
    .filter((path) => covers.test(path) && (!onlyTests || (isTestCode(path) && isNamedAsTest(path))))
    .map((path) => posix.relative(folder, path))
    .filter((path) => !path.startsWith("../"));
  const checkedFiles = (settings: string): Set<string> => {
    const includes = settingValues(settings, include);
    const wanted = includes.filter((entry) => !entry.startsWith("!"));
    const negated = includes.filter((entry) => entry.startsWith("!")).map((entry) => entry.replace(/^!+/, ""));
    const leftOut = new Set(pathsMatching([...negated, ...settingValues(settings, exclude)], paths));
    return new Set((wanted.length > 0 ? pathsMatching(wanted, paths) : paths).filter((path) => !leftOut.has(path)));
  };
  const now = withTimeout(() => checkedFiles(after));
  return [...(withTimeout(() => checkedFiles(before)) ?? paths)]
    .filter((path) => !now?.has(path))
    .map((path) => posix.join(folder, path));
}
