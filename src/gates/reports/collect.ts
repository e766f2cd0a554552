// Gathers the bytes of a gate's reports. `read.ts` parses them, in a worker thread.
import { randomUUID } from "node:crypto";
import { lstat, readFile } from "node:fs/promises";
import { join, posix } from "node:path";
import type { Folders } from "../../adapters/invocation.ts";
import type { GateReport } from "../../orchestrator/core/model/gate.ts";
import { programPath } from "../../util/package.ts";
import type { Worktree } from "../../worktrees/worktree.ts";
import { capturedFormats, nodeReporter, prepareCapture, readableCapture } from "./capture/capture.ts";
import { formats } from "./formats/index.ts";

interface Collector {
  env: Record<string, string>;
  onLine?: (line: string) => void;
  finish(): Promise<CollectedReport>;
}

export interface CollectedReport {
  /** In the order that they were written. */
  files: ReportFile[];
  problems: string[];
}

export interface ReportFile {
  /** Null for what the gate printed. */
  name: string | null;
  format: string;
  chunks: Uint8Array[];
  /** The runner's working directory, against which it names files. */
  folder: string;
}

type Directory = "worktree" | "tmp";

/** In the last release's commands, each workspace writes this report in its own folder. */
const workspaceReport = ".divisi.report";

/** For all of a gate's reports together. */
const maxReportBytes = 256 * 1024 * 1024;

/** Turns a runner's output into text for people. */
export function readableOutput(report: GateReport | null, output: string): string {
  if (report?.format === "captured") return readableCapture(output);
  return report && !report.files ? (formats[report.format].readable?.(output) ?? output) : output;
}

/** Call it just before the gate starts: only files written after that are trusted. */
export async function collectReport(report: GateReport, worktree: Worktree, inside: Folders): Promise<Collector> {
  const folder = `reports-${randomUUID()}`;
  const env = { DIVISI_REPORTS: posix.join(inside.tmp, folder) };
  const { format } = report;

  if (format === "captured") {
    await prepareCapture(worktree, folder);
    return { env, finish: (): Promise<CollectedReport> => readCaptured(worktree, folder) };
  }
  if (!report.files && (formats[format].isPrinted || !report.command)) return { env, ...collectPrinted(format) };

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
    const paths = fresh.map(([path]) => path);
    if (paths.length === 0 && !report.command) {
      return { files: [], problems: [`The gate wrote no report that matches ${glob}.`] };
    }
    return readFiles(worktree, where, paths, async (path) => ({
      format,
      folder: posix.basename(path) === workspaceReport ? posix.dirname(path) : "",
    }));
  };
  return { env, finish };
}

async function readCaptured(worktree: Worktree, folder: string): Promise<CollectedReport> {
  const found = await fileVersions(worktree, "tmp", `${folder}/*.{${Object.keys(capturedFormats).join(",")}}`);
  return readFiles(worktree, "tmp", [...found.keys()], async (path) => {
    const extension = posix.extname(path);
    const cwd = await worktree.read("tmp", path.slice(0, -extension.length), 4096);
    return { format: extension.slice(1), folder: cwd?.toString().trim() ?? "" };
  });
}

/** Lines are kept as they arrive, since the stored output may be truncated. */
function collectPrinted(format: string): Omit<Collector, "env"> {
  const chunks: Buffer[] = [];
  let pending = "";
  let bytes = 0;
  function flush(): void {
    const chunk = Buffer.from(pending);
    pending = "";
    bytes += chunk.length;
    if (bytes <= maxReportBytes) chunks.push(chunk);
  }
  return {
    onLine(line: string): void {
      pending += `${line}\n`;
      if (pending.length > 2 ** 20) flush();
    },
    async finish(): Promise<CollectedReport> {
      flush();
      return bytes > maxReportBytes
        ? { files: [], problems: ["The gate's report could not be read. It printed more than 256 MiB."] }
        : { files: [{ name: null, format, chunks, folder: "" }], problems: [] };
    },
  };
}

/**
 * The oldest comes first. No process can set a file's ctime back, so it distinguishes a new report from a committed or
 * leftover one.
 */
async function fileVersions(worktree: Worktree, where: Directory, glob: string): Promise<Map<string, string>> {
  const found: { path: string; changedNs: bigint; version: string }[] = [];
  for (const path of (await worktree.find(where, glob)).sort()) {
    const stats = await lstat(join(worktree.dirs[where], path), { bigint: true }).catch(() => null);
    if (stats) found.push({ path, changedNs: stats.ctimeNs, version: `${stats.ino} ${stats.ctimeNs} ${stats.size}` });
  }
  found.sort((a, b) => Number(a.changedNs - b.changedNs));
  return new Map(found.map(({ path, version }) => [path, version]));
}

async function readFiles(
  worktree: Worktree,
  where: Directory,
  paths: string[],
  describe: (path: string) => Promise<Pick<ReportFile, "format" | "folder">>,
): Promise<CollectedReport> {
  const files: ReportFile[] = [];
  const problems: string[] = [];
  let bytesLeft = maxReportBytes;
  for (const path of paths) {
    const name = where === "tmp" ? posix.basename(path) : path;
    const content = await worktree.read(where, path, bytesLeft);
    bytesLeft -= content?.length ?? 0;
    if (content) files.push({ name, chunks: [content], ...(await describe(path)) });
    else problems.push(`The report ${name} could not be read. It is not a plain file, or the reports exceed 256 MiB.`);
  }
  return { files, problems };
}
