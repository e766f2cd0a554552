import { lstat, mkdir, readFile, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { stringify } from "yaml";
import { defaults } from "../config/defaults.ts";
import { settingsFiles } from "../config/repository.ts";
import { type Detection, detectGates } from "../gates/detect/detect.ts";
import { readSparseFile, workingFiles } from "../git/local-repository.ts";
import { errorMessage, UserError } from "../util/errors.ts";

/** Writes a starter settings file. It reads the working tree, so it also works before the first commit. */
export async function initRepository(directory: string): Promise<{ file: string; detected: Detection }> {
  const { root, paths } = await workingFiles(directory);
  for (const name of settingsFiles) {
    if (await lstat(join(root, name)).catch(() => readSparseFile(root, name))) {
      throw new UserError({ cause: `${name} already exists.`, remedy: "Edit it, or delete it and run this again." });
    }
  }

  const detected = await detectGates({
    paths: async (): Promise<string[]> => paths,
    read: (path: string): Promise<Buffer | null> =>
      readFile(join(root, path)).catch(() => (paths.includes(path) ? readSparseFile(root, path) : null)),
  });
  const [name] = settingsFiles;
  try {
    await mkdir(dirname(join(root, name)), { recursive: true });
    await writeFile(join(root, name), settingsTemplate(detected), { flag: "wx" });
  } catch (cause) {
    const problem = {
      cause: `${name} could not be written: ${errorMessage(cause)}.`,
      remedy: "Put that right, and try again.",
    };
    throw new UserError(problem, { cause });
  }
  return { file: name, detected };
}

/** Detected commands are commented out: a configured one runs as written, without per-test reports or cached installs. */
function settingsTemplate({ setup, gates }: Detection): string {
  const commands = Object.fromEntries(gates.map(({ name, run }) => [name, run]));
  const commented = (settings: object): string => stringify(settings, { lineWidth: 0 }).replace(/^(?=.)/gm, "# ");
  const gatesSection =
    gates.length > 0
      ? `# Divisi detects these on every run, asks the test runners for per-test results, and reuses installs where it can.
# Uncomment both to choose your own. They then run as written, so give a test gate a \`report\` of JUnit files.
${commented({ ...(setup && { setup: setup.run }), gates: commands })}`
      : `# No gates were detected. Until you name one, pull requests are drafts marked unverified.
${commented({ setup: setup?.run ?? "./install-dependencies", gates: { test: "./run-tests" } })}`;
  return `# Divisi's settings for this repository. Every key is optional.

# The label that starts a run on an issue.
# label: ${defaults.label}

${gatesSection}
# Who does the work, and the most that one run may spend.
# agent: claude
# budgetUsd: 10

# Paths that a task may change only with approval, besides .github, .divisi, CODEOWNERS and agents' own settings.
protect: []
`;
}
