import * as z from "zod";
import { announceCompleted, announceCreated, newCheckRun } from "../actions/checks.ts";
import { paged, type Reply, type RepositoryCall, type Route, repositoryRoute } from "../http/route.ts";
import { checkRunJson, latestChecks } from "../json/checks.ts";
import { each } from "../json/fields.ts";
import { pageOf } from "../json/repositories.ts";
import type { CheckRun } from "../model/checks.ts";
import { found, parsed } from "../refusal.ts";
import { commitAt } from "./repository.ts";

export const checkRoutes: Route[] = [
  repositoryRoute("POST /check-runs", "checks:write", createCheck),
  repositoryRoute("GET /check-runs/{check_run_id}/annotations", "checks:read", (call) => {
    const { annotations, sha } = checkIn(call);
    return paged(call, annotations, (annotation) => ({
      ...each("start_column end_column title raw_details", null),
      ...annotation,
      blob_href: `${pageOf(call.repository)}/blob/${sha}/${annotation.path}`,
    }));
  }),
  repositoryRoute("GET /commits/{ref}/check-runs", "checks:read", listChecks),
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

/** Only a completed check: the App makes no other, and changes none. */
const newCheck = z.strictObject({
  name: z.string().min(1),
  head_sha: z.string().regex(/^[0-9a-f]{40}$/),
  external_id: z.string().default(""),
  details_url: z.url().optional(),
  status: z.literal("completed").optional(),
  conclusion: z.enum(["success", "failure", "neutral", "cancelled", "skipped", "timed_out", "action_required"]),
  output: z
    .strictObject({
      title: z.string(),
      summary: bytes(65_535),
      text: bytes(65_535).optional(),
      annotations: z.array(annotation).max(50).default([]),
    })
    .optional(),
  actions: z
    .array(
      z.strictObject({ label: z.string().max(20), description: z.string().max(40), identifier: z.string().max(20) }),
    )
    .max(3)
    .default([]),
});

async function createCheck({ site, repository, body }: RepositoryCall): Promise<Reply> {
  const { name, head_sha, external_id, details_url, conclusion, output, actions } = parsed(newCheck, body);
  const check = newCheckRun(repository, site.app, name, (await commitAt(repository, head_sha)).sha);
  const detailsUrl = details_url ?? check.detailsUrl;
  Object.assign(check, {
    ...output,
    status: "completed",
    conclusion,
    externalId: external_id,
    detailsUrl,
    buttons: actions,
  });
  announceCreated(check);
  await announceCompleted(check);
  return { status: 201, json: checkRunJson(check) };
}

async function listChecks(call: RepositoryCall): Promise<Reply> {
  const { repository, url } = call;
  const { sha } = await commitAt(repository, call.param("ref"));
  const { filter, app_id } = Object.fromEntries(url.searchParams);
  const all = filter === "all" ? repository.checks.filter((check) => check.sha === sha) : latestChecks(repository, sha);
  const checks = all.filter(({ app }) => app_id === undefined || app.id === Number(app_id));
  return paged(call, checks.reverse(), checkRunJson, "check_runs");
}

function checkIn({ repository, param }: RepositoryCall): CheckRun {
  return found(repository.checks.find(({ id }) => id === Number(param("check_run_id"))));
}
