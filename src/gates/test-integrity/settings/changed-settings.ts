import { posix } from "node:path";
import { listed } from "../../../util/text.ts";
import type { Project } from "../../detect/detector.ts";
import { unmatched } from "../../reports/test-results.ts";
import type { Comparison } from "../comparison.ts";
import type { Definitions, GateEdit } from "../definitions/definitions.ts";
import { coveredFiles } from "../definitions/weakened-steps.ts";
import { pathsMatching } from "../path-patterns.ts";
import type { Weakening } from "../weakening.ts";
import { environment, incidental, type SettingsRule, settingsRules, unrelated } from "./rules.ts";
import { readSettings, type Setting, settingText } from "./values.ts";

const fixtures = /(?:^|\/)(?:_*fixtures?_*|testdata)(?:\/|$)/;
const remedy = "Undo that, and make the code pass as the settings stand.";

/** Edits of the settings of the gates' tools, and those among them that certainly make a gate check less. */
export async function changedSettings(
  { changes }: Comparison,
  { gates, projects }: Definitions,
  sameTests: string[],
): Promise<{ weakenings: Weakening[]; edits: GateEdit[] }> {
  const [weakenings, edits]: [Weakening[], GateEdit[]] = [[], []];
  for (const rule of settingsRules) {
    const users = gates.filter((gate) =>
      [gate.before, gate.after].every((steps) => steps.some(({ text }) => rule.tool.test(text))),
    );
    const changed = users.length > 0 ? changes.map(({ path }) => path).filter((path) => holdsSettings(rule, path)) : [];
    // A tool's files in one folder are compared together, since settings may move from one to another.
    for (const folder of new Set(changed.map((path) => posix.dirname(path)))) {
      const [old, now] = [
        await readFolder(rule, folder, projects.before),
        await readFolder(rule, folder, projects.after),
      ];
      const [before, after] = [[...old.values()].flat(), [...now.values()].flat()];
      const differences = (path: string): Setting[] => {
        const [was = [], is = []] = [old.get(path), now.get(path)];
        return [...unmatched(is, was, settingText), ...unmatched(was, is, settingText)];
      };
      const edited = changed.filter((path) => differences(path).length > 0);
      const path = edited.find((each) => now.has(each)) ?? edited[0];
      // A folder that comes or goes brings its settings along, and a folder of data has none of its own.
      const stays = [projects.before, projects.after].every((project) => pathsIn(folder, project).length > 0);
      if (!path || !stays || fixtures.test(folder)) continue;

      const steps = users.flatMap((gate) => gate.before).filter(({ text }) => rule.tool.test(text));
      const reached = new Set(steps.flatMap((step) => coveredFiles(step, projects.before.paths)));
      const isSettled =
        steps.every(({ kind }) => kind === "test") && users.every(({ name }) => sameTests.includes(name));
      const lost = isSettled ? [] : droppedFiles(rule, folder, old, now, projects.after);
      const found = (what: string, items: string[]): void => {
        if (items.length > 0) weakenings.push({ path, what: `\`${path}\` ${what} ${listed(items, 3)}.`, remedy });
      };
      found(
        "now leaves out",
        lost.filter((file) => reached.has(file) || (file.endsWith(".toml") && projects.before.has(file))),
      );
      // Deleted settings may have moved to another folder.
      if (now.size > 0)
        found("loosens a gate at", loosenings(isSettled ? { ...rule, filters: undefined } : rule, before, after));
      for (const file of edited) {
        const keys = [...new Set(differences(file).map(({ key, value }) => key.split(".").at(-1) || value))];
        const isEnvironment = differences(file).every(({ key }) => environment.test(key));
        for (const { name: gate } of users) {
          const what = `It changes ${listed(keys, 4)} in \`${file}\`, which the gate \`${gate}\` reads`;
          edits.push({ gate, path: file, what, isEnvironment, sections: sectionsOf(rule, file) });
        }
      }
    }
  }
  return { weakenings, edits };
}

function sectionsOf({ sections = {} }: SettingsRule, path: string): string[][] | undefined {
  return new Map(Object.entries(sections)).get(posix.basename(path));
}

function holdsSettings(rule: SettingsRule, path: string): boolean {
  const isCargos = !path.endsWith("config.toml") || path.endsWith(".cargo/config.toml");
  return (rule.files.test(posix.basename(path)) && isCargos) || sectionsOf(rule, path) !== undefined;
}

function pathsIn(folder: string, { paths }: Project): string[] {
  return folder === "." || folder.endsWith(".cargo") ? paths : paths.filter((path) => path.startsWith(`${folder}/`));
}

/** The tool's settings in each of a folder's files that has any. */
async function readFolder(rule: SettingsRule, folder: string, project: Project): Promise<Map<string, Setting[]>> {
  const files = new Map<string, Setting[]>();
  for (const path of project.paths.filter((path) => posix.dirname(path) === folder && holdsSettings(rule, path))) {
    const sections = sectionsOf(rule, path)?.map((keys) => keys.join(".")) ?? [""];
    const settings = (await readSettings(path, await project.text(path))).filter(
      (setting) =>
        sections.some((section) => setting.key.startsWith(section)) &&
        !incidental.test(setting.key) &&
        (rule.only?.test(settingText(setting)) ?? true),
    );
    if (settings.length > 0 || !sectionsOf(rule, path)) files.set(path, settings);
  }
  return files;
}

function loosenings({ required, weakens, filters }: SettingsRule, before: Setting[], after: Setting[]): string[] {
  // Only a setting's last key is the same in every format.
  const short = ({ key, value }: Setting): string => settingText({ key: key.split(".").at(-1) ?? "", value });
  const beyond = (settings: Setting[], others: Setting[], pattern?: RegExp): string[] => {
    const known = new Set(others.map(short));
    return settings.filter((setting) => pattern?.test(settingText(setting)) && !known.has(short(setting))).map(short);
  };
  const marks = (settings: Setting[]): string[] =>
    settings
      .map(settingText)
      .flatMap((text) => [weakens, filters].flatMap((pattern) => (pattern && text.match(pattern)) ?? []));
  const rulesAt = (settings: Setting[], level: RegExp): string[] =>
    settings
      .filter(({ key, value }) => /\b(?:rules|lints)\./.test(key) && level.test(value))
      .map(({ key }) => key.split(".").at(-1) ?? "");
  const [on, off] = [/^(?:error|2|deny|forbid)$/, /^(?:off|warn|0|1|allow)$/];
  const [wasOn, isOn] = [rulesAt(before, on), rulesAt(after, on)];
  return [
    ...(beyond(after, before, required).length > 0 ? [] : beyond(before, after, required)),
    ...unmatched(marks(after), marks(before), String),
    ...rulesAt(after, off).filter((name) => wasOn.includes(name) && !isOn.includes(name)),
  ];
}

/** Files that the tool checked under a folder's old settings, and does not under the new. */
function droppedFiles(
  rule: SettingsRule,
  folder: string,
  old: Map<string, Setting[]>,
  now: Map<string, Setting[]>,
  project: Project,
): string[] {
  const { covers, include, exclude, hasProjects } = rule;
  const inner = hasProjects
    ? project.paths.filter((path) => holdsSettings(rule, path)).map((path) => posix.dirname(path))
    : [];
  const paths = pathsIn(folder, project)
    .filter((path) => covers?.test(path) && !fixtures.test(path))
    .filter((path) => !inner.some((other) => other.length > folder.length && path.startsWith(`${other}/`)))
    .map((path) => posix.relative(folder, path));
  const checkedBy = (settings: Setting[]): string[] => {
    const values = (keys?: string): string[] =>
      settings
        .filter(
          ({ key }) => keys !== undefined && new RegExp(`(?:^|\\.)(?:${keys})$`).test(key) && !unrelated.test(key),
        )
        .map(({ value }) => value);
    const wanted = values(include).filter((entry) => !entry.startsWith("!"));
    const negated = values(include)
      .filter((entry) => entry.startsWith("!"))
      .map((entry) => entry.replace(/^!+/, ""));
    const leftOut = new Set(pathsMatching([...negated, ...values(exclude)], paths));
    return (wanted.length > 0 ? pathsMatching(wanted, paths) : paths).filter((path) => !leftOut.has(path));
  };
  const checked = (files: Map<string, Setting[]>): string[] =>
    hasProjects && files.size > 0 ? [...files.values()].flatMap(checkedBy) : checkedBy([...files.values()].flat());
  const still = new Set(checked(now));
  return [...new Set(checked(old))].filter((path) => !still.has(path)).map((path) => posix.join(folder, path));
}
