import { parseJson, parseToml, valueAt } from "../../../util/documents.ts";
import { blockEnd, lexSource, statementEnd } from "../syntax.ts";

/** Blocks whose `include` and `exclude` are about something else. */
const unrelated = /\b(?:coverage|optimizeDeps|deps|build|plugins|formatter|overrides)["']? *: *(?=[[{])/g;

/** The text that is one tool's settings: its sections of a shared file, or else all but comments and unrelated blocks. */
export function extractSettings(name: string, content: string | null, keys: string[][] | undefined): string {
  if (content === null) return "";
  if (keys && /\.(?:cfg|ini)$/.test(name)) {
    return content
      .split(/^(?=\[)/m)
      .filter((section) => keys.some(([key]) => section.startsWith(`[${key}`)))
      .join("");
  }
  if (keys) {
    const whole = name.endsWith(".toml") ? parseToml(content) : parseJson(content);
    return JSON.stringify(Object.fromEntries(keys.map((key) => [key.at(-1), valueAt(whole, ...key)])), null, 1);
  }
  const { text, code } = lexSource(name, content);
  return [...text.matchAll(unrelated)].reduce((rest, { index, 0: key }) => {
    const end = statementEnd(code, index + key.length, "\n,");
    return rest.slice(0, index) + " ".repeat(end - index) + rest.slice(end);
  }, text);
}

/** The strings under these keys, in JSON, TOML, INI, YAML, JavaScript or Python alike. */
export function settingValues(settings: string, keys: string | undefined): string[] {
  if (keys === undefined) return [];
  if (keys === "") return settings.match(/\S+/g) ?? [];
  // Python's strings and comments are close enough to those of all these formats.
  const { code } = lexSource("settings.py", settings);
  const assignments = settings.matchAll(new RegExp(`(?<![\\w-])(?:${keys})["']? *(?:[:=]|\\+=|(?=\\()) *`, "g"));
  return [...assignments].flatMap(({ index, 0: assignment }) => {
    const start = index + assignment.length;
    // In INI and YAML, a value may be the indented lines below its key.
    const isBelow = settings[start] === "\n";
    const isBareList = /^[^"'[({]/.test(settings.charAt(start)) && assignment.includes("=");
    const value = settings.slice(
      start,
      isBelow || isBareList ? blockEnd(code, index) : statementEnd(code, start, "\n,"),
    );
    const strings = [...value.matchAll(/"((?:\\.|[^"\\])*)"|'([^']*)'/g)].map(
      ([, double, single]) => double ?? single ?? "",
    );
    if (strings.length > 0) return strings.map((string) => string.replaceAll("\\\\", "\\"));
    return (value.match(/[^\s,[\]]+/g) ?? []).filter((word) => word !== "-");
  });
}
