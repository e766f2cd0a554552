import { spawnSync } from "node:child_process";
import { appendFileSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { plannerKey, readCalls, reviewerKey, type ScriptedCall, type Step, type Steps } from "./script.ts";

const [folder = "", agent = "", ...args] = process.argv.slice(2);
const { DIVISI_RUN_ID: run = "", DIVISI_PHASE, DIVISI_TASK_ID, DIVISI_ATTEMPT } = process.env;
const task = DIVISI_TASK_ID ?? (DIVISI_PHASE === "review" ? reviewerKey : plannerKey);
const attempt = Number(
  DIVISI_ATTEMPT ?? readCalls(folder).filter((call) => call.run === run && call.task === task).length + 1,
);
record({ run, task, agent, attempt, args, prompt: await text(process.stdin) });

const script: Steps = JSON.parse(readFileSync(join(folder, "steps.json"), "utf8"));
const steps = script[`${task}@${agent}`] ?? script[task] ?? [];
perform(steps[attempt - 1] ?? steps.at(-1) ?? { files: { [`${task}.txt`]: `${task}\n` } });

function record(call: ScriptedCall): void {
  try {
    appendFileSync(join(folder, "calls.jsonl"), `${JSON.stringify(call)}\n`);
  } catch {
    // A sandbox shows the folder read-only.
  }
}

function perform({ files = {}, shell, say = "Done.", result, hang, exit }: Step): void {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(path), { recursive: true });
    if (content === null) rmSync(path);
    else writeFileSync(path, content);
  }
  const status = shell === undefined ? 0 : spawnSync("sh", ["-c", shell], { stdio: "inherit" }).status;
  console.log(say);
  if (result) console.log(`\`\`\`divisi-result\n${JSON.stringify(result)}\n\`\`\``);
  if (hang) setInterval(() => {}, 60_000);
  process.exitCode = exit ?? status ?? 1;
}
