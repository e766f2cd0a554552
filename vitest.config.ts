import { readdirSync, readFileSync } from "node:fs";
import { delimiter, dirname } from "node:path";
import { defineConfig, type TestUserConfig } from "vitest/config";
import { BaseSequencer, type TestSpecification } from "vitest/node";
import { shortLivedFlags } from "./test/support/node-flags.ts";

const files = readdirSync("test", { recursive: true, encoding: "utf8" })
  .filter((path) => path.endsWith(".test.ts") && !/\bfixtures\//.test(path))
  .map((path) => `test/${path}`);
const slow = files.filter((path) => path.startsWith("test/slow/"));
const quick = files.filter((path) => !slow.includes(path));

/** These make their process large, and it is then several times slower to start others. */
const large = /\/(gates\/change-policy|gates\/evidence|remote)\.test\.ts$/;

/** Mocking changes modules for the whole process. Other files share processes, so that the product is loaded once. */
const runsAlone = (path: string): boolean =>
  large.test(path) || /\bvi\.mock\(|from "nock"/.test(readFileSync(path, "utf8"));

/** Every run asks the tools on PATH for their versions, and a version manager's shims are slow to answer. */
const withoutShims = (process.env.PATH ?? "")
  .split(delimiter)
  .filter((folder) => !/\/(shims|\.cargo\/bin)$/.test(folder));

const project = (test: TestUserConfig) => ({
  // Node 20 has no `await using`.
  oxc: { target: "node20" },
  test: {
    setupFiles: ["test/support/loopback-only.ts"],
    hookTimeout: 120_000,
    env: { PATH: [...withoutShims, dirname(process.execPath)].join(delimiter) },
    ...test,
  },
});

const suite = (name: string, paths: string[], testTimeout: number) => [
  project({
    name,
    include: paths.filter((path) => !runsAlone(path)),
    testTimeout,
    isolate: false,
    execArgv: shortLivedFlags,
  }),
  project({ name: `${name}-alone`, include: paths.filter(runsAlone), testTimeout }),
];

/** Vitest starts with the largest files. These take longest, and would end alone on one core. */
const longest =
  /\/(conformance|real-binaries|real-model|real-installs|package|chaos|changes|containers|flood|java|python-tools|release-store|remote|serve)\.test\.ts$/;

class LongestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const rank = ({ moduleId }: TestSpecification): number => (longest.test(moduleId) ? 0 : 1);
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}

export default defineConfig({
  test: {
    globalSetup: ["test/support/build-first.ts"],
    // One more than CI has cores, since tests also wait.
    maxWorkers: 3,
    sequence: { sequencer: LongestFirst },
    projects: [...suite("quick", quick, 120_000), ...suite("slow", slow, 600_000)],
  },
});
