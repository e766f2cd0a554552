import * as z from "zod";
import { emitCheckCompleted, emitCheckCreated, newCheckRun } from "../actions/checks.ts";
import {
  paginate,
  type RepositoryRequest,
  repositoryRoute,
  type StandInResponse,
  type StandInRoute,
} from "../http/route.ts";
import { orNotFound, parseBody } from "../http-error.ts";
import { checkRunJson, latestChecks } from "../json/checks.ts";
import { each } from "../json/fields.ts";
import { repositoryUrl } from "../json/repositories.ts";
import type { CheckRun } from "../model.ts";
import { commitAt } from "./repository.ts";

export const checkRoutes: StandInRoute[] = [
  repositoryRoute("POST /check-runs", "checks:write", createCheck),
  repositoryRoute("GET /check-runs/{check_run_id}/annotations", "checks:read", (request) => {
    const { annotations, sha } = requestedCheck(request);
    return paginate(request, annotations, (annotation) => ({
      ...each("start_column end_column title raw_details", null),
      ...annotation,
      blob_href: `${repositoryUrl(request.repository)}/blob/${sha}/${annotation.path}`,
    }));
  }),
  repositoryRoute("GET /commits/{ref}/check-runs", "checks:read", listChecks),
];

const bytes = (max: number): z.ZodString =>
  z.string().refine((text) => Buffer.byteLength(text) <= max, `only ${max} bytes are allowed`);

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

async function createCheck({ site, repository, body }: RepositoryRequest): Promise<StandInResponse> {
  const { name, head_sha, external_id, details_url, conclusion, output, actions } = parseBody(newCheck, body);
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
  emitCheckCreated(check);
  await emitCheckCompleted(check);
  return { status: 201, json: checkRunJson(check) };
}

async function listChecks(request: RepositoryRequest): Promise<StandInResponse> {
  const { repository, url } = request;
  const { sha } = await commitAt(repository, request.param("ref"));
  const { filter, app_id } = Object.fromEntries(url.searchParams);
  const all = filter === "all" ? repository.checks.filter((check) => check.sha === sha) : latestChecks(repository, sha);
  const checks = all.filter(({ app }) => app_id === undefined || app.id === Number(app_id));
  return paginate(request, checks.reverse(), checkRunJson, "check_runs");
}

function requestedCheck({ repository, param }: RepositoryRequest): CheckRun {
  return orNotFound(repository.checks.find(({ id }) => id === Number(param("check_run_id"))));
}
