import { randomUUID } from "node:crypto";
import { lstat, readFile } from "node:fs/promises";
import { join, posix } from "node:path";
import { stripVTControlCharacters } from "node:util";
import type { Folders } from "../../adapters/invocation.ts";
import type { GateReport } from "../../orchestrator/core/model/gate.ts";
import { errorMessage } from "../../util/errors.ts";
import { programPath } from "../../util/package.ts";
import { clip } from "../../util/text.ts";
import type { Worktree } from "../../worktrees/worktree.ts";
import { capturedFormats, nodeReporter, prepareCapture, readableCapture } from "./capture/capture.ts";
import type { LineReader, ReportFormat } from "./formats/format.ts";
import { formats } from "./formats/index.ts";
import { maxMessageBytes, type TestResult } from "./test-results.ts";

interface Collector {
  env: Record<string, string>;
  onLine?: (line: string) => void;
  /** Turns the runner's output into text for people. */
  readable?: (text: string) => string;
  finish(): Promise<CollectedReport>;
}

export interface CollectedReport {
  tests: TestResult[] | null;
  problems: string[];
}

/** In the last release's commands, each workspace writes this report in its own folder. */
const workspaceReport = ".divisi.report";

const maxReportBytes = 256 * 1024 * 1024;

/** Call it just before the gate starts: only files written after that are trusted. */
export async function collectReport(report: GateReport, worktree: Worktree, inside: Folders): Promise<Collector> {
  const folder = `reports-${randomUUID()}`;
  const env = { DIVISI_REPORTS: posix.join(inside.tmp, folder) };
  const relativize = ({ tests, problems }: CollectedReport): CollectedReport => ({
    tests: tests?.map((test) => relativeTo(inside.worktree, test)) ?? null,
    problems,
  });

  if (report.format === "captured") {
    await prepareCapture(worktree, folder);
    const finish = async (): Promise<CollectedReport> => relativize(await readCaptured(worktree, folder));
    return { env, readable: readableCapture, finish };
  }

  const format = formats[report.format];
  const isPrinted = !report.files && (format.lines !== undefined || !report.command);
  if (isPrinted) {
    const reader = format.lines?.() ?? documentReader(format);
    const finish = async (): Promise<CollectedReport> => {
      const tests = reader.end();
      return relativize({ tests: tests.length > 0 ? tests : null, problems: [] });
    };
    const onLine = (line: string): void => reader.read(stripVTControlCharacters(line));
    return { env, onLine, readable: format.readable, finish };
  }

  // This also makes the folder.
  await worktree.write(
    "tmp",
    `${folder}/${nodeReporter}`,
    report.command?.includes(nodeReporter) ? await readFile(programPath("node-reporter")) : "",
  );
  const [where, glob] = report.files ? (["worktree", report.files] as const) : (["tmp", `${folder}/*.report`] as const);
  const before = await fileVersions(worktree, where, glob);
  const finish = async (): Promise<CollectedReport> => {
    const fresh = [...(await fileVersions(worktree, where, glob))].filter(([path, now]) => before.get(path) !== now);
    const paths = fresh.map(([path]) => path).sort();
    if (paths.length === 0 && !report.command) {
      return { tests: null, problems: [`The gate wrote no report that matches ${glob}.`] };
    }
    const parse = (path: string, text: string): TestResult[] => {
      const tests = format.parse(text);
      return posix.basename(path) === workspaceReport
        ? tests.map((test) => inFolder(posix.dirname(path), test))
        : tests;
    };
    return relativize(await parseFiles(worktree, where, paths, parse));
  };
  return { env, finish };
}

async function readCaptured(worktree: Worktree, folder: string): Promise<CollectedReport> {
  const paths = await worktree.find("tmp", `${folder}/*.{${Object.keys(capturedFormats).join(",")}}`);
  const { tests, problems } = await parseFiles(worktree, "tmp", paths, async (path, text) => {
    const extension = posix.extname(path);
    const cwd = await worktree.read("tmp", path.slice(0, -extension.length), 4096);
    const found = capturedFormats[extension.slice(1)]?.parse(text) ?? [];
    return found.map((test) => inFolder(cwd?.toString().trim() ?? "", test));
  });
  return { tests: tests?.length ? tests : null, problems };
}

/** For an XML report that is printed, perhaps between other lines. */
function documentReader(format: ReportFormat): LineReader {
  let text = "";
  return {
    read(line: string): void {
      if (text.length < maxReportBytes && (text || /<(?:\?xml|testsuite)/.test(line))) text += `${line}\n`;
    },
    end(): TestResult[] {
      try {
        return format.parse(text);
      } catch {
        return [];
      }
    },
  };
}

/** No process can set a file's ctime back, so it distinguishes a new report from a committed or leftover one. */
async function fileVersions(
  worktree: Worktree,
  folder: "worktree" | "tmp",
  glob: string,
): Promise<Map<string, string>> {
  const found = new Map<string, string>();
  for (const path of await worktree.find(folder, glob)) {
    const stats = await lstat(join(worktree.dirs[folder], path), { bigint: true }).catch(() => null);
    if (stats) found.set(path, `${stats.ino} ${stats.ctimeNs} ${stats.size}`);
  }
  return found;
}

async function parseFiles(
  worktree: Worktree,
  folder: "worktree" | "tmp",
  paths: string[],
  parse: (path: string, text: string) => TestResult[] | Promise<TestResult[]>,
): Promise<CollectedReport> {
  const lists: TestResult[][] = [];
  const problems: string[] = [];
  for (const path of paths) {
    try {
      const content = await worktree.read(folder, path, maxReportBytes);
      if (!content) throw new Error("It is larger than 256 MiB, or is not a plain file.");
      lists.push(await parse(path, content.toString()));
    } catch (error) {
      const name = folder === "tmp" ? posix.basename(path) : path;
      problems.push(`The report ${name} could not be read. ${clip(errorMessage(error), 300)}`);
    }
  }
  return { tests: lists.length > 0 ? lists.flat() : null, problems };
}

/** A runner names files relative to its working directory. */
function inFolder(folder: string, test: TestResult): TestResult {
  return test.file && !posix.isAbsolute(test.file) ? { ...test, file: posix.join(folder, test.file) } : test;
}

/** Without a sandbox each checkout has a path of its own, which must not become part of a test's name. */
function relativeTo(root: string, test: TestResult): TestResult {
  const relative = (text: string): string => text.replaceAll(`file://${root}/`, "").replaceAll(`${root}/`, "");
  const { name, title, file, message } = test;
  return {
    ...test,
    name: relative(name),
    title: title && title !== name ? relative(title) : undefined,
    file: file ? posix.normalize(relative(file)) : undefined,
    message: message ? clip(relative(stripVTControlCharacters(message)).trim(), maxMessageBytes) : undefined,
  };
}
