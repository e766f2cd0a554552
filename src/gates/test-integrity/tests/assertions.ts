import type { Notice } from "../../../orchestrator/core/model/values.ts";
import { clip } from "../../../util/text.ts";
import { unmatched } from "../../reports/test-results.ts";
import { isSimilar, withoutFormatting } from "./similarity.ts";
import type { TestFile } from "./test-files.ts";

const maxStatementBytes = 240;
const maxSearchedLength = 256 * 1024;
const expectations = /\.(?:snap|golden|expected|approved\.\w+)$/;

/** Assertions that a change rewrote or removed. One that only moved is left out. */
export function changedAssertions(files: TestFile[]): Notice[] {
  const [before, after] = [collectStatements(files, "before"), collectStatements(files, "after")];
  const getKey = ({ statement }: Statement): string => withoutFormatting(statement);
  const added = unmatched(after, before, getKey);
  const rewritten = unmatched(before, after, getKey).map(({ path, statement }): Notice => {
    const inFile = added.filter((other) => other.path === path);
    const replacement = inFile.find((other) => isSimilar(statement, other.statement)) ?? inFile[0];
    if (replacement) added.splice(added.indexOf(replacement), 1);
    const detail = `${quoteStatement(statement)} ${replacement ? `became ${quoteStatement(replacement.statement)}` : "was removed"}.`;
    return { kind: "changed-assertion", path, detail };
  });
  const others = files.flatMap((file): Notice[] => {
    const detail = rewritten.some(({ path }) => path === file.path) ? undefined : otherChange(file);
    return detail ? [{ kind: "changed-assertion", path: file.path, detail }] : [];
  });
  return [...rewritten, ...others];
}

interface Statement {
  path: string;
  statement: string;
}

function collectStatements(files: TestFile[], side: "before" | "after"): Statement[] {
  return files.flatMap(({ path, inline, [side]: source }) => {
    const statements = inline ? source?.cases.flatMap(({ assertions }) => assertions) : source?.assertions;
    return (statements ?? []).map((statement) => ({ path, statement }));
  });
}

/** What a test expects may be in a table, a variable or a snapshot, far from any assertion. */
function otherChange({ path, before, after, inline }: TestFile): string | undefined {
  if (!before || !after) return undefined;
  const lines = new Set(after.text.split("\n").map(withoutFormatting));
  // A formatter may have joined or split the line.
  const joined = after.text.length <= maxSearchedLength ? withoutFormatting(after.text) : "";
  const isGone = (line: string): boolean =>
    !lines.has(withoutFormatting(line)) && !joined.includes(withoutFormatting(line).replace(/,$/, ""));
  const isTitle = (line: string): boolean => before.cases.some(({ title }) => line.includes(title));
  const old = inline ? before.cases.map(({ body }) => body).join("\n") : before.text;
  const gone = old
    .split("\n")
    .find((line) => (expectations.test(path) || holdsValue(line)) && isGone(line) && !isTitle(line));
  if (expectations.test(path)) return gone === undefined ? undefined : "The expected output changed.";
  return gone === undefined ? undefined : `A value that its tests use changed: ${quoteStatement(gone.trim())} is gone.`;
}

function holdsValue(line: string): boolean {
  return /["'`]|\b(?:\d+|[tT]rue|[fF]alse)\b/.test(line) && !/\b(?:import|require|from|describe|suite)\b/.test(line);
}

function quoteStatement(statement: string): string {
  return `\`${clip(statement.replaceAll("`", "'"), maxStatementBytes)}\``;
}
