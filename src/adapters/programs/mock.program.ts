// The `mock` agent. Its stdin is the JSON list of what its task owns, or null when it is to plan.
import { appendFileSync, existsSync, mkdirSync, statSync } from "node:fs";
import { dirname, extname, join } from "node:path";
import { json } from "node:stream/consumers";

const owned = (await json(process.stdin)) as string[] | null;
const { DIVISI_RUN_ID: run, DIVISI_TASK_ID: task } = process.env;

if (owned === null) {
  console.log(JSON.stringify({ tasks: [{ id: "mock", title: "Add a note from the mock agent", files: ["MOCK.md"] }] }));
} else {
  const path = fileWithin(owned[0] ?? "MOCK.md");
  mkdirSync(dirname(path), { recursive: true });
  appendFileSync(path, harmlessLine(path, `Written by the mock agent for task ${task} of run ${run}.`));
  console.log(`Added a line to ${path}.`);
}

function fileWithin(entry: string): string {
  const name = `mock-${task}`;
  const found = statSync(entry, { throwIfNoEntry: false });
  if (found?.isFile()) return entry;
  if (found?.isDirectory() || entry.endsWith("/")) return join(entry, `${name}.txt`);
  return entry
    .replace(/(^|\/)\*\*$/, `$1${name}.txt`)
    .replaceAll("**/", "")
    .replace(/\{([^,}]*),[^}]*\}/g, "$1")
    .replace(/\*+/g, name)
    .replaceAll("?", "x");
}

/** A comment where the file's language needs one, so that the gates stay green. */
function harmlessLine(path: string, text: string): string {
  const extension = extname(path);
  if (extension === ".json") return existsSync(path) ? "\n" : "{}\n";
  if (/^\.([cm]?[jt]sx?|go|rs|java|kt|swift|cs|c|h|cc|cpp)$/.test(extension)) return `// ${text}\n`;
  return /^\.(py|rb|sh|ya?ml|toml|tf)$/.test(extension) ? `# ${text}\n` : `${text}\n`;
}
