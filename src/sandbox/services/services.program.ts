// Runs in a sandbox before its command. It starts the services in order, and exits once they are ready, leaving them to
// end with the launch. Its argument is a file with the plan.
import { closeSync, fstatSync, mkdirSync, openSync, readFileSync, readSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Service } from "../../orchestrator/core/model/environment.ts";
import { type SpawnOptions, type Subprocess, spawn } from "../../util/exec.ts";
import { formatDuration } from "../../util/text.ts";
import { waitAtMost } from "../../util/waiting.ts";
import { notRunCode, type ServicesPlan, statusFile } from "./plan.ts";

const pollMs = 100;
/** How long a service has in which to fail, when nothing else shows that it works. */
const settleMs = 1000;
const maxShownBytes = 4000;

const [planFile = ""] = process.argv.slice(2);
const plan: ServicesPlan = JSON.parse(readFileSync(planFile, "utf8"));
rmSync(planFile);
rmSync(plan.folder, { recursive: true, force: true });
mkdirSync(plan.folder);

const inherited = Object.fromEntries(Object.entries(process.env).filter(([name]) => !plan.withheld.includes(name)));
const status: string[] = [];
for (const service of plan.services) {
  const problem = await start(service);
  status.push(problem ?? `The service \`${service.name}\` is ready.\n`);
  if (problem === null) continue;
  writeFileSync(process.stderr.fd, `[divisi] ${problem}`);
  if (plan.required) process.exit(notRunCode);
}
writeFileSync(join(plan.folder, statusFile), status.join(""));
process.exit(0);

/** Null once it is ready, or else what went wrong. */
async function start(service: Service): Promise<string | null> {
  const [log, readyLog] = [join(plan.folder, `${service.name}.log`), join(plan.folder, `${service.name}.ready`)];
  const server = shell(service, service.run, log);
  const deadline = performance.now() + plan.timeoutMs;
  let lastAnswer = "";
  const failed = (what: string): string =>
    `The service \`${service.name}\` ${what}.\n${ending("its output", log)}${lastAnswer}`;

  for (let tries = 1; ; tries++) {
    const probe = service.ready === null ? null : shell(service, service.ready, readyLog);
    while (probe && !hasEnded(probe) && !failureOf(server) && performance.now() < deadline) {
      await waitAtMost(pollMs, probe);
    }
    const isReady = probe === null || probe.exitCode === 0;
    probe?.kill("SIGKILL");
    if (probe) lastAnswer = ending("the output of `ready`", readyLog) || lastAnswer;
    if (isReady && (probe === null || (plan.sharesPorts && tries === 1))) await waitAtMost(settleMs, server);
    const failure = failureOf(server);
    if (failure) return failed(failure);
    if (isReady) return null;
    if (performance.now() >= deadline) return failed(`was not ready after ${formatDuration(plan.timeoutMs)}`);
    await sleep(pollMs);
  }
}

function shell({ env }: Service, command: string, log: string): Subprocess {
  const fd = openSync(log, "w");
  try {
    // execa's types allow only descriptors up to 9, but it takes any.
    const stdio = ["ignore", fd, fd] as unknown as SpawnOptions["stdio"];
    return spawn("/bin/sh", ["-c", command], { env: { ...env, ...inherited, ...plan.restored }, stdio });
  } finally {
    closeSync(fd);
  }
}

function hasEnded({ exitCode, signalCode }: Subprocess): boolean {
  return exitCode !== null || signalCode !== null;
}

/** An exit with 0 is no failure: the server may have gone into the background. */
function failureOf({ exitCode, signalCode }: Subprocess): string | null {
  if (signalCode) return `was ended by ${signalCode}`;
  return exitCode ? `exited with status ${exitCode}` : null;
}

/** It starts at a whole line, since a secret that is cut in two would not be masked. */
function ending(title: string, log: string): string {
  const fd = openSync(log, "a+");
  const from = Math.max(0, fstatSync(fd).size - maxShownBytes);
  const buffer = Buffer.alloc(maxShownBytes);
  const text = buffer.toString("utf8", 0, readSync(fd, buffer, 0, maxShownBytes, from));
  closeSync(fd);
  const shown = (from > 0 ? text.replace(/^[^\n]*\n(?=.)|^\S*/, "") : text).trim();
  return shown === "" ? "" : `The end of ${title}:\n${shown}\n`;
}
