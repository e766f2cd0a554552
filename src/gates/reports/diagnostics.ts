import type { Annotation } from "./annotations.ts";

/** Each captures `path`, `line` and `message`, and perhaps the `code` of the rule. */
const formats: [tool: string, pattern: RegExp][] = [
  [
    "tsc",
    /^(?<path>\S.*?)(?:\((?=\d+,\d+\):)|:(?=\d+:\d+ -))(?<line>\d+)[,:]\d+(?:\):| -) error (?<code>TS\d+): (?<message>.*(?:\n {2,}\S.*)*)/gm,
  ],
  ["Biome", /^(?<path>\S+):(?<line>\d+):\d+ (?<code>[\w/]+) .*━\n\s*[×✖!⚠] (?<message>.*)/gm],
  [
    "Ruff",
    /^(?<code>[A-Z]+\d+|[a-z-]+(?<!^error|^warning|^note|^help)(?=:)):? (?:\[\*\] )?(?<message>.*)\n *--> (?<path>.+?\.(?:pyi?|ipynb)):(?<line>\d+)/gm,
  ],
  ["Ruff", /^(?<path>\S+\.pyi?):(?<line>\d+):\d+: (?<code>[A-Z]+\d+) (?:\[\*\] )?(?<message>.*)/gm],
  ["mypy", /^(?<path>\S+\.pyi?):(?<line>\d+)(?::\d+)*: error: (?<message>.*?)(?: {2}\[(?<code>[\w-]+)\])?$/gm],
  ["Go", /^(?:vet: )?(?<path>\S+\.go):(?<line>\d+):\d+: (?<message>.*)/gm],
  ["rustc", /^error(?:\[(?<code>E\d+)\])?: (?<message>.*)\n *--> (?<path>.+?\.rs):(?<line>\d+)/gm],
];

/** Longer lines are data, and would only make the patterns slow. */
const maxLineLength = 2000;

/** What compilers and linters reported, with paths as they wrote them. */
export function diagnosticsIn(output: string): Annotation[] {
  const lines = output.split("\n").map((line) => line.slice(0, maxLineLength));
  const text = lines.join("\n");
  const found = formats.flatMap(([tool, pattern]) =>
    [...text.matchAll(pattern)].map(({ groups: { path = "", line, message = "", code } = {} }) => ({
      path,
      line: Number(line),
      message,
      title: code ? `${tool} ${code}` : tool,
    })),
  );
  return [...found, ...eslintProblems(lines)];
}

/** ESLint names a file once, and lists its problems below. */
function eslintProblems(lines: string[]): Annotation[] {
  let path = "";
  return lines.flatMap((text) => {
    if (/^\S/.test(text)) path = text.trim();
    const [, line, rest] = /^ +(\d+):\d+ +(?:error|warning) +(\S.*)$/.exec(text) ?? [];
    const [message, rule] = rest?.split(/ {2,}/) ?? [];
    return message ? [{ path, line: Number(line), message, title: rule ? `ESLint ${rule}` : "ESLint" }] : [];
  });
}
