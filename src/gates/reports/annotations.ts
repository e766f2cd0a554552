import { posix } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { clip } from "../../util/text.ts";
import type { TestResult } from "./test-results.ts";
import { decodeTests, withStatus } from "./test-results.ts";

export interface Annotation {
  path: string;
  line: number;
  message: string;
  title: string;
}

interface GateOutput {
  output: string;
  /** The blob that the verdict's `tests.list` names. */
  tests: Uint8Array | null;
  /** The tree's files. */
  paths: string[];
}

/** GitHub's own limits are 255 characters and 64 KB. */
const maxTitleBytes = 255;
const maxMessageBytes = 4096;
/** More than a check run shows. */
const maxAnnotations = 100;

/** A gate's failures, each at its file and line. Those in files outside the tree are left out. For a worker thread. */
export function findAnnotations({ output, tests, paths }: GateOutput): Annotation[] {
  const tree = new Set(paths);
  const text = plainText(output);
  const folder = /^\$ cd '?(.+?)'? && /.exec(text)?.[1] ?? "";
  const locate = (path: string): string | undefined => resolveInTree(path, folder, tree);
  const failures = withStatus(tests ? decodeTests(tests) : [], "failed").flatMap((test) =>
    annotateFailure(test, locate),
  );
  const diagnostics = parseDiagnostics(text).flatMap((found) => {
    const path = locate(found.path);
    return path ? [{ ...found, path }] : [];
  });

  const locationKey = ({ path, line }: Annotation): string => `${path}:${line}`;
  const failedAt = new Set(failures.map(locationKey));
  const all = [...failures, ...diagnostics.filter((found) => !failedAt.has(locationKey(found)))].map((found) => ({
    path: found.path,
    line: Math.max(1, found.line),
    title: clip(found.title, maxTitleBytes),
    message: clip(found.message.trim(), maxMessageBytes),
  }));
  return [...new Map(all.map((found) => [JSON.stringify(found), found])).values()].slice(0, maxAnnotations);
}

/** Whether a compiler or linter complains in this output, about any file. */
export function hasDiagnostics(output: string): boolean {
  return parseDiagnostics(plainText(output)).length > 0;
}

function plainText(output: string): string {
  return stripVTControlCharacters(output).replaceAll("\r\n", "\n");
}

/** The checkout's path differs between runners, so an absolute path gives its longest suffix that is in the tree. */
function resolveInTree(written: string, folder: string, tree: Set<string>): string | undefined {
  const path = written.replace(/^file:\/\//, "");
  if (/(?:^|\/)(?:node_modules|site-packages)\//.test(path)) return undefined;
  const choices = path.startsWith("/") ? pathSuffixes(path) : [posix.join(folder, path), posix.normalize(path)];
  return choices.find((choice) => choice !== "" && tree.has(choice));
}

/** For `a/b/c`: `b/c`, `c` and the empty path. */
function pathSuffixes(path: string): string[] {
  return path.split("/").map((_, index, parts) => parts.slice(index + 1).join("/"));
}

function annotateFailure(test: TestResult, locate: (path: string) => string | undefined): Annotation[] {
  const { name, file, message = "" } = test;
  // Go names a file without its folder, which is the end of the package's name.
  const folders = pathSuffixes(name.split(" > ")[0] ?? "");
  const frames = [...message.matchAll(/(?<![\w./@-])([\w./@-]+\.\w+)(?::|", line )(\d+)/g)].flatMap(
    ([, written = "", line]) => {
      const path = folders.map((folder) => locate(posix.join(folder, written))).find(Boolean);
      return path ? [{ path, line: Number(line) }] : [];
    },
  );
  const own = file && locate(file);
  const location = frames.find(({ path }) => path === own) ?? (own ? { path: own, line: test.line ?? 1 } : frames[0]);
  return location ? [{ ...location, title: name, message: message || "This test failed." }] : [];
}

/** Each captures `path`, `line` and `message`, and perhaps the `code` of the rule. */
const diagnosticPatterns: [tool: string, pattern: RegExp][] = [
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
function parseDiagnostics(output: string): Annotation[] {
  const lines = output.split("\n").map((line) => line.slice(0, maxLineLength));
  const text = lines.join("\n");
  const found = diagnosticPatterns.flatMap(([tool, pattern]) =>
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
