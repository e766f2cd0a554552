import { sha256 } from "../../../src/util/digest.ts";
import { paged, type RepositoryCall, type Route, repositoryRoute } from "../http/route.ts";
import { jobJson, statusJson, workflowRunJson } from "../json/checks.ts";
import { repositoryJson } from "../json/repositories.ts";
import type { CheckRun } from "../model/checks.ts";
import type { Site } from "../model/site.ts";
import { found } from "../refusal.ts";
import { commitAt } from "./repository.ts";

/** What other CI reports: commit statuses, and the runs, jobs and logs of GitHub Actions. */
export const ciRoutes: Route[] = [
  repositoryRoute("GET /commits/{ref}/status", "statuses:read", async (call) => {
    const { repository, url } = call;
    const { sha } = await commitAt(repository, call.param("ref"), 404);
    const statuses = repository.statuses.filter((status) => status.sha === sha);
    const latest = [...new Map(statuses.map((status) => [status.context, status])).values()];
    const states = latest.map(({ state }) => state);
    const unlessFailed = states.length === 0 || states.includes("pending") ? "pending" : "success";
    return {
      json: {
        sha,
        state: states.includes("failure") || states.includes("error") ? "failure" : unlessFailed,
        total_count: latest.length,
        statuses: latest.map((status) => statusJson(repository, status)),
        repository: repositoryJson(repository),
        commit_url: url.href,
        url: url.href,
      },
    };
  }),
  repositoryRoute("GET /actions/runs", "actions:read", (call) => {
    const suite = call.url.searchParams.get("check_suite_id");
    const jobs = jobsIn(call).filter(({ suiteId }) => suite === null || suiteId === Number(suite));
    return paged(call, [...new Map(jobs.map((job) => [job.suiteId, job])).values()], workflowRunJson, "workflow_runs");
  }),
  repositoryRoute("GET /actions/runs/{run_id}/jobs", "actions:read", (call) => {
    const jobs = jobsIn(call).filter(({ suiteId }) => suiteId === Number(call.param("run_id")));
    return paged(call, [...new Map(jobs.map((job) => [job.name, job])).values()], jobJson, "jobs");
  }),
  repositoryRoute("GET /actions/jobs/{job_id}/logs", "actions:read", (call) => ({
    status: 302,
    headers: { location: `${call.site.url}/job-logs/${logSignature(call.site, jobIn(call))}` },
  })),
  {
    name: "job log",
    pattern: "GET /job-logs/{signature}",
    handle({ site, param }) {
      const checks = site.repositories.flatMap((repository) => repository.checks);
      const { job, startedAt } = found(checks.find((check) => logSignature(site, check) === param("signature")));
      const content = found(job).log.replace(/^(?=.)/gm, `${startedAt.replace("Z", ".0000000Z")} `);
      return { content, headers: { "content-type": "text/plain" } };
    },
  },
];

function jobsIn({ repository }: RepositoryCall): CheckRun[] {
  return repository.checks.filter(({ job }) => job);
}

function jobIn(call: RepositoryCall): CheckRun {
  return found(jobsIn(call).find(({ job }) => job?.id === Number(call.param("job_id"))));
}

function logSignature(site: Site, check: CheckRun): string {
  return sha256(`${site.folder} ${check.id}`);
}
