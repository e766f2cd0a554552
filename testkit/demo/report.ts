import { join } from "node:path";
import { print } from "../../src/cli/terminal.ts";
import type { OperatorSettings } from "../../src/config/settings.ts";
import type { Review } from "../../src/orchestrator/core/model/review.ts";
import { countObjections, findingPlace, hasObjections } from "../../src/orchestrator/core/review.ts";
import { attemptsUsed, auditLogPath } from "../../src/orchestrator/core/views.ts";
import { RunReader } from "../../src/orchestrator/runtime/stored-runs.ts";
import type { Store } from "../../src/store/store.ts";
import { exec } from "../../src/util/exec.ts";
import { packageRoot } from "../../src/util/package.ts";
import type { HostedRepository } from "../github/hosted-repository.ts";
import type { Issue, Pull } from "../github/model.ts";
import { story } from "./story.ts";

interface DemoState {
  repository: HostedRepository;
  issue: Issue;
  settings: OperatorSettings;
  store: Store;
  folder: string;
}

/** Prints what the stand-in now shows, and returns each difference from the story. */
export async function reportResult(demo: DemoState): Promise<string[]> {
  const { repository, issue, store } = demo;
  const [pull] = repository.pulls();
  const [run] = await store.runs.list();
  if (!pull || !run)
    return [`No pull request was opened. The issue says:\n\n${issue.comments.at(-1)?.body ?? "nothing"}`];

  const commits = await repository.commits(pull);
  const checks = repository.checks(pull);
  printSection(`Pull request #${pull.number}: ${pull.title}`, plainMarkdown(pull.body));
  printSection(
    `Commits on ${pull.head.branch}`,
    ...commits.map(({ sha, message }) => `${sha.slice(0, 7)}  ${message.split("\n")[0]}`),
  );
  printSection(
    "Checks",
    ...checks.map(
      ({ name, status, conclusion, title }) => `${(conclusion ?? status).padEnd(9)}${name.padEnd(23)}${title}`,
    ),
  );
  const { tasks, reviewerCalls } = await new RunReader(store).state(run.id);
  const used = new Map(tasks.map((task) => [task.outline.id, attemptsUsed(task)]));
  printSection("Attempts", [...used].map(([id, attempts]) => `${id}: ${attempts}`).join(", "));
  const reviews = reviewerCalls.map(({ report }) => report?.review ?? null);
  printSection("Reviews", ...reviews.map(describeReview));
  const verified = await verifyLog(demo, pull, run.id);

  const conclusions = repository.conclusions(pull);
  const expectations: [boolean, string][] = [
    [
      !pull.draft && pull.body.includes(`Closes #${issue.number}`),
      "The pull request should be ready and close the issue.",
    ],
    [conclusions.divisi === "success", "The check `divisi` should have passed."],
    [
      reviews.length === 2 && hasObjections(reviews[0] ?? null) && conclusions["divisi review"] === "success",
      "The review should have found a fault, and passed after its repair.",
    ],
    [verified, "The audit log should verify and replay."],
    ...Object.entries(story.attempts).map(([id, attempts]): [boolean, string] => [
      conclusions[`divisi / ${id}`] === "success" && used.get(id) === attempts,
      `The task \`${id}\` should have landed at attempt ${attempts}.`,
    ]),
  ];
  return expectations.filter(([met]) => !met).map(([, message]) => message);
}

function describeReview(review: Review | null): string {
  if (!review) return "No usable answer.";
  const findings = review.findings.map((finding) => `${findingPlace(finding)}: ${finding.text}`);
  return [`${review.commit.slice(0, 7)}  ${countObjections(review) || "every criterion is met"}.`, ...findings].join(
    " ",
  );
}

/** Checks the log as a reviewer would: with the real command, in a fresh clone of the branch. */
async function verifyLog({ repository, settings, folder }: DemoState, pull: Pull, run: string): Promise<boolean> {
  const cwd = join(folder, "clone");
  const { env } = settings;
  const options = { env, timeoutMs: 60_000 };
  const clone = await exec("git", ["clone", "--branch", pull.head.branch, repository.record.git.folder, cwd], options);
  if (clone.code !== 0) throw new Error(`The pull request's branch could not be cloned: ${clone.stderr}`);
  const divisi = async (...args: string[]): Promise<{ text: string; failed: boolean }> => {
    const command = [join(packageRoot, "dist", "divisi.js"), ...args];
    const { code, stdout, stderr } = await exec(process.execPath, command, { ...options, cwd });
    return {
      text: `$ divisi ${args.join(" ")}\n${`${stdout}${code === 0 ? "" : stderr}`.trimEnd()}`,
      failed: code !== 0,
    };
  };
  const log = auditLogPath(run);
  const results = await Promise.all([
    divisi("audit", "verify", log, "--commit", "HEAD"),
    divisi("audit", "replay", log),
  ]);
  printSection("Audit log", results.map(({ text }) => text).join("\n\n"));
  return !results.some(({ failed }) => failed);
}

function plainMarkdown(markdown: string): string {
  return markdown
    .replace(/<!--.*?-->|<\/?(details|summary)>/g, "")
    .replace(/\n{3,}/g, "\n\n")
    .replace(/\b([0-9a-f]{7})[0-9a-f]{33}\b/g, "$1")
    .trim();
}

function printSection(heading: string, ...lines: string[]): void {
  print(`\n${heading}\n`, lines.join("\n").replace(/^(?=.)/gm, "  "));
}
