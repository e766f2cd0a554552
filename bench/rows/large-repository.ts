import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { delimiter, join } from "node:path";
import type { RunEvent } from "../../src/orchestrator/core/model/events.ts";
import { localRun, repository } from "../support/local-run.ts";
import { type Figure, median, range, ratio, timed } from "../support/measure.ts";
import { execute, git, task } from "../support/product.ts";
import { type Files, scratch } from "../support/scratch.ts";

const [trackedFiles, installedFiles] = [20_000, 30_000];
/** The first tasks fill the runner's caches. */
const [coldTasks, warmTasks] = [2, 3];
const looksAround = "test -f src/199/19999.js -a -f node_modules/299/29999.js || exit 1";

/** A chain of tasks in a Node project. Its `npm` is a script that installs by copying, and tests in an instant. */
export async function largeRepository(): Promise<Figure[]> {
  const installed = join(scratch(filesIn("node_modules", installedFiles, 8192)), "node_modules");
  const npm = `#!/bin/sh\nif [ "$1" = ci ]; then cp -R '${installed}' node_modules; else ${looksAround}; fi\n`;
  const tools = scratch({ "bin/npm": npm });
  const root = await repository(null, {
    ...filesIn("src", trackedFiles, 4096),
    ".gitignore": "node_modules\n",
    "package.json": JSON.stringify({ scripts: { test: "library" }, dependencies: { library: "1.0.0" } }),
    "package-lock.json": "{}",
  });
  await git(root, "repack", "-adq");
  const tasks = range(coldTasks + warmTasks).map((n) => task(`t${n}`, n === 0 ? [] : [`t${n - 1}`]));
  const env = { PATH: [join(tools, "bin"), process.env.PATH].join(delimiter) };

  const fresh: number[] = [];
  const checkOutAndCopy = async (): Promise<void> => {
    const folder = scratch();
    await git(folder, "clone", "-q", "--shared", root, ".");
    await execute("cp", ["-R", installed, folder]);
  };
  const runs = new Map<string, RunEvent[]>();
  fresh.push(await timed(checkOutAndCopy));
  for (const sandbox of ["bubblewrap", "none"]) {
    const server = { sandbox, mounts: [installed, tools] };
    runs.set(sandbox, (await localRun({ root, tasks, env, server, agentPrelude: looksAround })).events);
    fresh.push(await timed(checkOutAndCopy));
  }
  return [...runs].flatMap(([sandbox, events]) => {
    const { attempts, gates } = waitsIn(events);
    const ready = (what: string, waits: number[]): Figure => {
      assert.equal(waits.length, tasks.length);
      const measure = `${what} ready (sandbox: ${sandbox}), against a fresh checkout and copy`;
      return ratio(measure, median(waits.slice(coldTasks)), median(fresh), 0.5);
    };
    return [ready("An attempt", attempts), ready("A gate", gates)];
  });
}

/** From each decision to start until the agent is launched, or until the verdict less the gate's own time. */
function waitsIn(events: RunEvent[]): { attempts: number[]; gates: number[] } {
  const waits = { attempts: [] as number[], gates: [] as number[] };
  let decidedAt = Number.NaN;
  for (const { type, at, data } of events) {
    if (type === "attempt.started" || type === "gates.started") decidedAt = Date.parse(at);
    if (type === "agent.launched") waits.attempts.push(Date.parse(at) - decidedAt);
    if (type === "candidate.gated") waits.gates.push(Date.parse(at) - decidedAt - (data.verdicts[0]?.durationMs ?? 0));
  }
  return waits;
}

function filesIn(folder: string, count: number, bytes: number): Files {
  const text = (n: number): string => `// ${createHash("sha256").update(`${n}`).digest("hex").slice(4)}\n`;
  return Object.fromEntries(
    range(count).map((n) => [`${folder}/${Math.floor(n / 100)}/${n}.js`, text(n).repeat(bytes / 64)]),
  );
}
