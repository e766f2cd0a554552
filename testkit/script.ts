import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { ReviewerAnswer } from "../src/config/review.ts";
import type { TaskResult } from "../src/orchestrator/core/model/outcomes.ts";
import { programPath } from "../src/util/package.ts";

/** What the scripted agent does in one call, in this order. */
export interface Step {
  /** Null deletes the file. */
  files?: Record<string, string | null>;
  shell?: string;
  say?: string;
  /** The `divisi-result` block that it ends with. */
  result?: TaskResult & { replies?: { thread: number; text: string }[] };
  /** It stays until it is stopped. */
  hang?: boolean;
  exit?: number;
}

/** Steps by `<task>` or `<task>@<agent>`, with `(plan)` for the planner and `(review)` for the reviewer. The last step repeats. */
export type Steps = Record<string, Step[]>;

export interface ScriptedCall {
  run: string;
  task: string;
  agent: string;
  attempt: number;
  prompt: string;
  args: string[];
}

export const plannerKey = "(plan)";
export const reviewerKey = "(review)";

/** A reviewer's last words. */
export function reviewAnswer(review: ReviewerAnswer): string {
  return `\`\`\`divisi-review\n${JSON.stringify(review)}\n\`\`\``;
}

/** Stands in for a model in the demo and the tests: a `generic` agent that does as it is told here. */
export class Script {
  private readonly steps: Steps = {};

  /** The folder must be among the sandbox's `mounts`. */
  constructor(readonly folder: string) {
    mkdirSync(folder, { recursive: true });
    this.save();
  }

  /** An entry for `agents` in server.yml. */
  settings(name: string): { adapter: string; command: string; args: string[]; modelFlag: string } {
    return {
      adapter: "generic",
      command: process.execPath,
      args: [programPath("scripted-agent"), this.folder, name],
      modelFlag: "--model",
    };
  }

  /** Replaces a task's script. Each chained call is its next attempt. */
  on(task: string, agent?: string): Attempts {
    const steps: Step[] = [];
    this.steps[agent ? `${task}@${agent}` : task] = steps;
    const does = (step: Step): Attempts => {
      steps.push(step);
      this.save();
      return attempts;
    };
    const attempts: Attempts = {
      does,
      writes: (files) => does({ files }),
      runs: (shell) => does({ shell }),
      says: (say) => does({ say }),
      reports: (status, summary, files) => does({ files, result: { status, summary } }),
    };
    return attempts;
  }

  /** The planner's answer. A task given by its id alone owns `<id>.txt`, which is what an unscripted task writes. */
  proposes(tasks: (string | object)[], rest: object = {}): void {
    const planned = tasks.map((task) =>
      typeof task === "string" ? { id: task, title: `Do ${task}`, files: [`${task}.txt`] } : task,
    );
    this.on(plannerKey).says(`Here is the plan.\n\n\`\`\`json\n${JSON.stringify({ ...rest, tasks: planned })}\n\`\`\``);
  }

  /** The reviewer's answers, one for each call in a run. */
  reviews(...reviews: ReviewerAnswer[]): void {
    const attempts = this.on(reviewerKey);
    for (const review of reviews) attempts.says(reviewAnswer(review));
  }

  /** The planner asks or answers in place of a plan. */
  replies(message: { question: string } | { answer: string }): void {
    this.on(plannerKey).says(`\`\`\`json\n${JSON.stringify(message)}\n\`\`\``);
  }

  /** The calls so far. Inside a sandbox they cannot be recorded. */
  calls(task?: string): ScriptedCall[] {
    return readCalls(this.folder).filter((call) => task === undefined || call.task === task);
  }

  private save(): void {
    writeFileSync(join(this.folder, "draft.json"), JSON.stringify(this.steps));
    renameSync(join(this.folder, "draft.json"), join(this.folder, "steps.json"));
  }
}

interface Attempts {
  does(step: Step): Attempts;
  writes(files: Record<string, string | null>): Attempts;
  runs(shell: string): Attempts;
  says(text: string): Attempts;
  reports(status: TaskResult["status"], summary: string, files?: Step["files"]): Attempts;
}

export function readCalls(folder: string): ScriptedCall[] {
  const path = join(folder, "calls.jsonl");
  const lines = existsSync(path) ? readFileSync(path, "utf8").split("\n").slice(0, -1) : [];
  return lines.map((line) => JSON.parse(line));
}
