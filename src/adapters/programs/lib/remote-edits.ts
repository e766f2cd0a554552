import { existsSync, rmSync } from "node:fs";
import { errorMessage } from "../../../util/errors.ts";
import { pathMatcher } from "../../../util/path-matcher.ts";
import type { ProgramInput } from "../../families/program.ts";
import { allows } from "../../invocation.ts";
import { listFiles } from "./commands.ts";
import { inWorktree, readText, writeText } from "./files.ts";
import { note, ProgramFailure } from "./main.ts";

/** What a model with no tools is shown of the repository. */
export interface RepositoryView {
  paths: string[];
  /** Whole files, by path. */
  files: Record<string, string>;
}

export interface EditReply {
  answer: string;
  /** Files that it wants to see first. It is then asked again, and this reply's edits are not made. */
  read: string[];
  /** Null deletes the file. */
  edits: { path: string; content: string | null }[];
}

const maxRounds = 4;
const maxPaths = 3000;
/** At most half goes to the task's own files, so that there is room for what the model asks for. */
const maxShownBytes = 300_000;

/** Shows the task's files to a model that cannot reach the worktree, makes its edits, and returns its answer. */
export async function editRemotely(
  { task, tools }: ProgramInput,
  ask: (view: RepositoryView) => Promise<EditReply>,
): Promise<string> {
  const paths = await listFiles();
  const shown = new Map<string, string>();
  let shownBytes = 0;
  function show(wanted: string[], limit: number): void {
    for (const path of wanted) {
      try {
        const [file, content] = [inWorktree(path), readText(path)];
        if (shown.has(file) || shownBytes + Buffer.byteLength(content) > limit) continue;
        shown.set(file, content);
        shownBytes += Buffer.byteLength(content);
      } catch (error) {
        note(`Not shown: ${errorMessage(error)}`);
      }
    }
  }
  if (task !== null) show(paths.filter(pathMatcher(task.files)), maxShownBytes / 2);

  for (let round = 0; round < maxRounds; round++) {
    const reply = await ask({ paths: paths.slice(0, maxPaths), files: Object.fromEntries(shown) });
    const before = shown.size;
    show(reply.read, maxShownBytes);
    if (shown.size > before) continue;
    if (task !== null && allows({ tools }, "edit")) makeEdits(reply.edits, shown);
    return reply.answer;
  }
  throw new ProgramFailure("work", `it still asked for files after ${maxRounds} rounds`);
}

/** All are checked before any is made. */
function makeEdits(edits: EditReply["edits"], shown: ReadonlyMap<string, string>): void {
  const checked = edits.map(({ path, content }) => ({ file: inWorktree(path), content }));
  const unseen = checked.find(({ file, content }) => content !== null && existsSync(file) && !shown.has(file));
  if (unseen) throw new ProgramFailure("work", `it would replace ${unseen.file}, which it has not seen`);
  for (const { file, content } of checked) {
    if (content === null) rmSync(file, { force: true });
    else writeText(file, content);
  }
}
