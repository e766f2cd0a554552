import * as z from "zod";
import { announceCompleted, announceCreated, newCheckRun } from "../actions/checks.ts";
import { paged, type Reply, type RepositoryCall, type Route, repositoryRoute } from "../http/route.ts";
import { each } from "../json/accounts.ts";
import { checkRunJson, latestChecks } from "../json/checks.ts";
import { pageOf } from "../json/repositories.ts";
import type { CheckRun } from "../model.ts";
import { found, parsed, Refusal } from "../refusal.ts";
import { commitAt } from "./repository.ts";

export const checkRoutes: Route[] = [
  repositoryRoute("POST /check-runs", "checks:write", async ({ site, repository, body }) => {
    const { name, head_sha, ...changes } = parsed(newCheck, body);
    requireConclusion(changes);
    const check = newCheckRun(repository, site.app, name, (await commitAt(repository, head_sha)).sha);
    apply(check, changes);
    announceCreated(check);
    if (check.status === "completed") await announceCompleted(check);
    return { status: 201, json: checkRunJson(check) };
  }),
  repositoryRoute("PATCH /check-runs/{check_run_id}", "checks:write", async (call) => {
    const check = checkIn(call);
    if (check.app.id !== call.site.app.id)
      throw new Refusal(403, "Invalid app_id - check run can only be modified by the GitHub App that created it.");
    const changes = parsed(checkChanges, call.body);
    requireConclusion(changes);
    apply(check, changes);
    if (changes.conclusion) await announceCompleted(check);
    return { json: checkRunJson(check) };
  }),
  repositoryRoute("GET /check-runs/{check_run_id}", "checks:read", (call) => ({ json: checkRunJson(checkIn(call)) })),
  repositoryRoute("GET /check-runs/{check_run_id}/annotations", "checks:read", (call) => {
    const { annotations, sha } = checkIn(call);
    return paged(call, annotations, (annotation) => ({
      ...each("start_column end_column title raw_details", null),
      ...annotation,
      blob_href: `${pageOf(call.repository)}/blob/${sha}/${annotation.path}`,
    }));
  }),
  repositoryRoute("GET /commits/{ref}/check-runs", "checks:read", async (call) =>
    listChecks(call, (await commitAt(call.repository, call.param("ref"))).sha),
  ),
  repositoryRoute("GET /check-suites/{check_suite_id}/check-runs", "checks:read", (call) => {
    const { sha, app } = found(
      call.repository.checks.find(({ suiteId }) => suiteId === Number(call.param("check_suite_id"))),
    );
    return listChecks(call, sha, app.id);
  }),
];

const bytes = (most: number): z.ZodString =>
  z.string().refine((text) => Buffer.byteLength(text) <= most, `only ${most} bytes are allowed`);

const annotation = z
  .strictObject({
    path: z.string().min(1),
    start_line: z.int().min(1),
    end_line: z.int().min(1),
    start_column: z.int().min(1).optional(),
    end_column: z.int().min(1).optional(),
    annotation_level: z.enum(["notice", "warning", "failure"]),
    message: bytes(65_536).min(1),
    title: z.string().max(255).optional(),
    raw_details: bytes(65_536).optional(),
  })
  .refine((given) => given.end_line >= given.start_line, "end_line must not be before start_line")
  .refine(
    (given) => given.start_line === given.end_line || (given.start_column ?? given.end_column) === undefined,
    "columns are allowed only within one line",
  );

const checkChanges = z
  .strictObject({
    name: z.string().min(1),
    external_id: z.string(),
    details_url: z.url(),
    status: z.enum(["queued", "in_progress", "completed"]),
    conclusion: z.enum(["success", "failure", "neutral", "cancelled", "skipped", "timed_out", "action_required"]),
    started_at: z.iso.datetime({ offset: true }),
    completed_at: z.iso.datetime({ offset: true }),
    output: z.strictObject({
      title: z.string(),
      summary: bytes(65_535),
      text: bytes(65_535).optional(),
      annotations: z.array(annotation).max(50).default([]),
    }),
    actions: z
      .array(
        z.strictObject({ label: z.string().max(20), description: z.string().max(40), identifier: z.string().max(20) }),
      )
      .max(3),
  })
  .partial();

const newCheck = checkChanges.extend({ name: z.string().min(1), head_sha: z.string().regex(/^[0-9a-f]{40}$/) });

type CheckChanges = z.infer<typeof checkChanges>;

function requireConclusion({ status, completed_at, conclusion }: CheckChanges): void {
  if ((status === "completed" || completed_at) && !conclusion)
    throw new Refusal(422, 'Invalid request.\n\n"conclusion" wasn\'t supplied.');
}

function apply(check: CheckRun, changes: CheckChanges): void {
  const { output } = changes;
  check.name = changes.name ?? check.name;
  check.externalId = changes.external_id ?? check.externalId;
  check.detailsUrl = changes.details_url ?? check.detailsUrl;
  check.buttons = changes.actions ?? check.buttons;
  check.conclusion = changes.conclusion ?? check.conclusion;
  // A completed run stays completed, and GitHub does not say so.
  check.status = check.conclusion ? "completed" : (changes.status ?? check.status);
  if (!output) return;
  Object.assign(check, { title: output.title, summary: output.summary, text: output.text ?? check.text });
  check.annotations.push(...output.annotations);
}

function listChecks(call: RepositoryCall, sha: string, appId?: number): Promise<Reply> {
  const { repository, url } = call;
  const { filter, check_name, status, app_id = appId } = Object.fromEntries(url.searchParams);
  const checks = (
    filter === "all" ? repository.checks.filter((check) => check.sha === sha) : latestChecks(repository, sha)
  )
    .filter((check) => check_name === undefined || check.name === check_name)
    .filter((check) => status === undefined || check.status === status)
    .filter((check) => app_id === undefined || check.app.id === Number(app_id));
  return paged(call, checks.reverse(), checkRunJson, "check_runs");
}

function checkIn({ repository, param }: RepositoryCall): CheckRun {
  return found(repository.checks.find(({ id }) => id === Number(param("check_run_id"))));
}
