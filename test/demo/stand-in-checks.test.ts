import { expect, test } from "vitest";
import { name, standInWithClient } from "./support.ts";

const annotation = { path: "a.js", start_line: 1, end_line: 1, annotation_level: "failure", message: "Wrong" } as const;
const output = { title: "Failed", summary: "One test failed." };

test("check runs are held to GitHub's limits", async () => {
  const { github, repository, api } = await standInWithClient();
  const create = (fields: object) =>
    api.checks.create({ ...name, name: "divisi", head_sha: repository.sha("main"), conclusion: "failure", ...fields });

  for (const fields of [
    { head_sha: "1".repeat(40) },
    { status: "completed", conclusion: undefined },
    { status: "waiting" },
    { output: { ...output, summary: "é".repeat(40_000) } },
    { output: { ...output, annotations: Array(51).fill(annotation) } },
    { output: { ...output, annotations: [{ ...annotation, end_line: 2, start_column: 1 }] } },
    { actions: [{ label: "x".repeat(21), description: "", identifier: "x" }] },
  ]) {
    await expect(create(fields)).rejects.toMatchObject({ status: 422 });
  }
  expect(repository.checks("main")).toEqual([]);
  // These requests were wrong on purpose.
  github.requests.length = 0;
});

test("the latest check of a name is listed, with its annotations, and its buttons send webhooks", async () => {
  const { repository, maintainer, api, sent } = await standInWithClient();
  const pull = await maintainer.opensPull("Topic", { files: { "a.js": "" } });
  const check = { ...name, name: "divisi", head_sha: pull.head.sha };
  const actions = [{ label: "Retry", description: "Try again", identifier: "retry" }];
  await api.checks.create({ ...check, conclusion: "success" });
  const failed = {
    conclusion: "failure",
    actions,
    output: { ...output, annotations: [annotation, annotation] },
  } as const;
  const { id: check_run_id } = (await api.checks.create({ ...check, ...failed })).data;

  expect((await api.checks.listAnnotations({ ...name, check_run_id })).data).toHaveLength(2);
  expect((await api.checks.listForRef({ ...name, ref: pull.head.sha })).data.check_runs).toMatchObject([
    { id: check_run_id, status: "completed", pull_requests: [{ number: 1 }] },
  ]);
  await maintainer.presses(repository.check(pull, "divisi"), "Retry");
  await maintainer.reruns(repository.check(pull, "divisi"));
  await maintainer.rerunsSuite(repository.check(pull, "divisi"));
  expect(sent().slice(-3)).toEqual(["check_run.requested_action", "check_run.rerequested", "check_suite.rerequested"]);
});

test("a failed job's log is found from its suite, behind a redirect", async () => {
  const { repository, api, sent } = await standInWithClient();
  const { suiteId } = await repository.ciReports("main", { name: "build", conclusion: "failure", log: "error: no\n" });
  await repository.ciReportsStatus("main", { context: "deploy", state: "error" });

  const [run] = (await api.actions.listWorkflowRunsForRepo({ ...name, check_suite_id: suiteId })).data.workflow_runs;
  const [job] = (await api.actions.listJobsForWorkflowRun({ ...name, run_id: run.id })).data.jobs;
  expect((await api.actions.downloadJobLogsForWorkflowRun({ ...name, job_id: job.id })).data).toMatch(/Z error: no\n$/);
  expect((await api.repos.getCombinedStatusForRef({ ...name, ref: "main" })).data.state).toBe("failure");
  expect(sent()).toEqual(["check_run.created", "check_run.completed", "check_suite.completed", "status"]);
});
