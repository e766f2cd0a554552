import { sha256 } from "../../../src/util/digest.ts";
import { paginate, type RepositoryRequest, repositoryRoute, type StandInRoute } from "../http/route.ts";
import { orNotFound } from "../http-error.ts";
import { jobJson, statusJson, workflowRunJson } from "../json/checks.ts";
import { repositoryJson } from "../json/repositories.ts";
import type { CheckRun, Site } from "../model.ts";
import { commitAt } from "./repository.ts";

/** What other CI reports: commit statuses, and the runs, jobs and logs of GitHub Actions. */
export const ciRoutes: StandInRoute[] = [
  repositoryRoute("GET /commits/{ref}/status", "statuses:read", async (request) => {
    const { repository, url } = request;
    const { sha } = await commitAt(repository, request.param("ref"), 404);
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
  repositoryRoute("GET /actions/runs", "actions:read", (request) => {
    const suite = request.url.searchParams.get("check_suite_id");
    const jobs = actionsJobs(request).filter(({ suiteId }) => suite === null || suiteId === Number(suite));
    return paginate(
      request,
      [...new Map(jobs.map((job) => [job.suiteId, job])).values()],
      workflowRunJson,
      "workflow_runs",
    );
  }),
  repositoryRoute("GET /actions/runs/{run_id}/jobs", "actions:read", (request) => {
    const jobs = actionsJobs(request).filter(({ suiteId }) => suiteId === Number(request.param("run_id")));
    return paginate(request, [...new Map(jobs.map((job) => [job.name, job])).values()], jobJson, "jobs");
  }),
  repositoryRoute("GET /actions/jobs/{job_id}/logs", "actions:read", (request) => ({
    status: 302,
    headers: { location: `${request.site.url}/job-logs/${logSignature(request.site, requestedJob(request))}` },
  })),
  {
    name: "job log",
    pattern: "GET /job-logs/{signature}",
    handle({ site, param }) {
      const checks = site.repositories.flatMap((repository) => repository.checks);
      const { job, startedAt } = orNotFound(checks.find((check) => logSignature(site, check) === param("signature")));
      const content = orNotFound(job).log.replace(/^(?=.)/gm, `${startedAt.replace("Z", ".0000000Z")} `);
      return { content, headers: { "content-type": "text/plain" } };
    },
  },
];

function actionsJobs({ repository }: RepositoryRequest): CheckRun[] {
  return repository.checks.filter(({ job }) => job);
}

function requestedJob(request: RepositoryRequest): CheckRun {
  return orNotFound(actionsJobs(request).find(({ job }) => job?.id === Number(request.param("job_id"))));
}

function logSignature(site: Site, check: CheckRun): string {
  return sha256(`${site.folder} ${check.id}`);
}
