import { execFileSync } from "node:child_process";
import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { expectStillOffered, shapeOf } from "../release/offers.ts";
import { divisi, parseLines } from "../release/releases.ts";
import { startDivisi } from "../support/command.ts";
import { localProject } from "../support/local.ts";
import { scratch } from "../support/scratch.ts";

const read = (...path: string[]) => readFileSync(join(...path), "utf8");

test("commands exit as they did and print the JSON that they did, and a generic agent is given what it was", async () => {
  const seen = scratch();
  const probe = `
    at=${seen}/\${DIVISI_TASK_ID:-planner}-$DIVISI_ATTEMPT
    env > $at.env; printf '%s\\n' "$@" > $at.args; cat > $at.stdin; ls > $at.files; cp "$TMPDIR"/*.patch $at.patch
    case $DIVISI_TASK_ID-$DIVISI_ATTEMPT in
      -) echo '{"tasks": [{"id": "a", "title": "A", "description": "Do a.", "files": ["a.txt"]}]}' ;;
      a-1) echo wrong > a.txt ;;
      a-*) echo right > a.txt ;;
      quota-1) exit 75 ;;
      quota-2) echo done > quota ;;
      auth-*) exit 77 ;;
      *) exit 3 ;;
    esac`;
  const agent = { adapter: "generic", command: "sh", args: ["-c", probe, "probe", "--own"], modelFlag: "--model" };
  const project = localProject({
    settings: { gates: { test: `env > ${seen}/gate.env; ! grep -s wrong a.txt` } },
    server: { agents: { piped: { ...agent, passEnv: ["PASSED"] }, flagged: { ...agent, promptFlag: "--message" } } },
    env: { PASSED: "on", DIVISI_AGENT: "piped" },
  });
  // With only git on PATH, no agent of this machine is asked for its version.
  const bare = scratch();
  symlinkSync(execFileSync("sh", ["-c", "command -v git"], { encoding: "utf8" }).trim(), join(bare, "git"));
  const offered: string[] = [];
  async function observe(name: string, args: string[], env: Record<string, string> = {}) {
    const { stdout, status } = await startDivisi([...args, "--json"], project.root, { ...project.env, ...env }).ended;
    const printed = JSON.parse(stdout);
    const words = /^(agents|doctor)/.test(name) ? undefined : /\.(status|lane|ok|result|kind|type)$/;
    offered.push(`${name} exits ${status}`, ...shapeOf(`${name} $`, printed, words));
    return printed;
  }

  const { run, branch, auditLog } = await observe("run", ["run", "The goal", "--model", "small", "--budget", "5"]);
  project.git("checkout", "-q", branch);
  const log = read(project.root, auditLog);
  const tampered = join(scratch({ "log.jsonl": log.replace('"task.landed"', '"task.ended"') }), "log.jsonl");
  const failing = scratch({
    "plan.yml": JSON.stringify(["quota", "auth", "work"].map((id) => ({ id, files: id, agent: "flagged" }))),
    "server.yml": read(project.home, "server.yml").replace(
      '"defaults":{',
      '"defaults":{"attempts":1,"fallback":"piped",',
    ),
  });
  const otherHome = { DIVISI_HOME: "", XDG_STATE_HOME: failing, DIVISI_CONFIG: join(failing, "server.yml") };
  const [partial, agents] = await Promise.all([
    observe("partial run", ["run", "--plan", join(failing, "plan.yml")], { ...otherHome, DIVISI_AUDIT_KEY: "given" }),
    observe("agents", ["agents"], { PATH: bare }),
    observe("doctor with an agent missing", ["doctor"], { PATH: bare }),
    observe("plan", ["plan", "Another goal", "--agent", "piped", "--model", "small"], {
      DIVISI_HOME: scratch(),
      DIVISI_CONFIG: otherHome.DIVISI_CONFIG,
    }),
    observe("status", ["status"]),
    observe("status RUN", ["status", run]),
    observe("logs", ["logs", run]),
    observe("audit verify", ["audit", "verify", "--commit", "HEAD"]),
    observe("audit replay", ["audit", "replay", run]),
    observe("audit show", ["audit", "show", run]),
    observe("audit blame", ["audit", "blame", "a.txt"]),
    observe("failed audit verify", ["audit", "verify", tampered]),
    observe("failed audit replay", ["audit", "replay", tampered]),
    observe("unknown flag", ["status", "--unknown"]),
    observe("unknown agent", ["run", "The goal", "--agent", "unknown"]),
  ]);
  const elsewhere = { DIVISI_HOME: join(failing, "divisi"), DIVISI_AUDIT_KEY: "given" };
  expect(await divisi(failing, ["audit", "verify", partial.run], elsewhere)).toMatchObject({ status: 0 });
  expectStillOffered("json", offered);
  expectStillOffered(
    "agents",
    agents.flatMap(({ name, adapter, aliases }) => (name === adapter ? [name, ...aliases] : [])),
  );

  const entries = parseLines(log);
  const envelope = JSON.parse(read(project.root, auditLog.replace(/jsonl$/, "intoto.jsonl")));
  const statement = JSON.parse(Buffer.from(envelope.payload, "base64").toString());
  statement.predicate.agents = Object.values(statement.predicate.agents);
  expectStillOffered("audit-log", [
    `${auditLog} on ${branch}`.replaceAll(run, "RUN"),
    ...project
      .git("log", "--format=%(trailers:keyonly)")
      .split("\n")
      .filter(Boolean)
      .map((key) => `trailer ${key}`),
    ...shapeOf("entry", { ...entries[0], data: {} }),
    ...entries.flatMap(({ type, data }) => shapeOf(type, data)),
    ...shapeOf("envelope", envelope, /Type$/),
    ...shapeOf("statement", statement, /type$/i),
  ]);
  const { approval, ownership, parallel, maxGates, attempts, timeoutMs, autoFix, lfs, protect } =
    entries[0].data.policy;
  const defaults = { approval, ownership, parallel, maxGates, attempts, timeoutMs, autoFix, lfs, protect };
  expectStillOffered("defaults", shapeOf("policy", defaults, /./));

  const variables = (name: string) =>
    read(seen, `${name}.env`)
      .replaceAll(run, "RUN")
      .match(/^((DIVISI_(RUN_ID|PHASE|TASK_ID|ATTEMPT)|CI|PASSED)=.*|(HOME|TMPDIR|PATH|LANG)(?==))/gm) ?? [];
  const argsOf = (name: string) => read(seen, `${name}.args`).split("\n");
  expectStillOffered("generic-agent", [
    ...variables("a-2").map((variable) => `a task has ${variable}`),
    ...variables("planner-").map((variable) => `the planner has ${variable.replace(/(RUN_ID)=.*/, "$1")}`),
    `the arguments are ${argsOf("a-1").join(" ").trim()}`,
    `with promptFlag they start ${argsOf("work-1").slice(0, 2).join(" ")}`,
    `the prompt is on stdin: ${read(seen, "a-1.stdin").includes("The goal")}`,
    `with promptFlag it is an argument: ${read(seen, "work-1.args").includes("work")}`,
    `it starts in the worktree: ${read(seen, "a-1.files").includes("README.md")}`,
    `a retry is told of a file with its changes: ${/\S\.patch\b/.test(read(seen, "a-2.stdin")) && read(seen, "a-2.patch").includes("+wrong")}`,
    ...partial.tasks.map(({ id, status, attempts }) => `the exit status for ${id} ends ${status}, ${attempts} used`),
  ]);
});
