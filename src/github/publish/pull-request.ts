import * as z from "zod";
import { sha256 } from "../../util/digest.ts";
import { messageOf } from "../../util/errors.ts";
import { unique } from "../../util/lists.ts";
import { neutralizeMentions } from "../../util/mentions.ts";
import { diagnose, persist } from "../api/faults.ts";
import { description } from "../messages/description.ts";
import { type Head, objections } from "../messages/head.ts";
import { fillIn, layOut, type Sections } from "../messages/sections.ts";
import type { Context } from "./context.ts";
import { templateOf } from "./template.ts";

export interface Pull {
  number: number;
  nodeId: string;
  body: string;
  isOpen: boolean;
  isMerged: boolean;
  isDraft: boolean;
  /** Divisi opened it, and so keeps its description and its draft state. */
  isOurs: boolean;
}

interface GitHubPull {
  number: number;
  node_id: string;
  body: string | null;
  state: string;
  merged_at: string | null;
  draft?: boolean;
  user: { login: string } | null;
}

/** What Divisi has done to a description, so as to tell that from what people do. */
const Described = z.object({ lines: z.array(z.string()).default([]), draft: z.boolean().nullable().default(null) });
type Described = z.infer<typeof Described>;

/** The pull request of the run's branch, open or not. */
export async function findPull(context: Context): Promise<Pull | null> {
  const { octokit, name } = context.api;
  const { pull, branch } = context.run.terms;
  if (pull !== null) return pullOf(context, (await octokit.rest.pulls.get({ ...name, pull_number: pull })).data);
  const { data } = await octokit.rest.pulls.list({ ...name, head: `${name.owner}:${branch}`, state: "all" });
  const found = data.find(({ state }) => state === "open") ?? data[0];
  return found ? pullOf(context, found) : null;
}

export async function openPull(context: Context, head: Head): Promise<Pull> {
  const { api, run, row, store } = context;
  const first = await store.runs.get(head.lineage.runs[0]?.state.id ?? row.id);
  const sections = await description(head, context.read);
  const draft = objections(head).length > 0;
  await remember(context, sections, draft);
  const pull = {
    ...api.name,
    title: neutralizeMentions((first ?? row).title) || run.terms.branch,
    head: run.terms.branch,
    base: run.terms.base.branch ?? "",
    body: fillIn(layOut(await templateOf(context)), sections, () => true),
  };

  async function create(asDraft: boolean): Promise<Pull> {
    try {
      return await pullOf(context, (await api.octokit.rest.pulls.create({ ...pull, draft: asDraft })).data);
    } catch (error) {
      if (asDraft && /Draft pull requests are not supported/i.test(messageOf(error))) return create(false);
      const existing = /A pull request already exists/i.test(messageOf(error)) && (await findPull(context));
      if (existing) return existing;
      throw error;
    }
  }
  // GitHub itself allows a branch only one open pull request, so asking again cannot make two.
  return persist(() => create(draft), api.signal);
}

/** Brings Divisi's sections and the draft state up to date. */
export async function describePull(context: Context, head: Head): Promise<void> {
  const { api } = context;
  const sections = await description(head, context.read);
  const { lines, draft: wasDraft } = await remember(context, sections);
  const isOurs = (line: string): boolean => lines.includes(lineId(line)) || line.startsWith("… [cut");
  // It is read at the last moment, since a person may be editing it.
  const pull = await persist(async () => {
    const now = await findPull(context);
    const body = fillIn(now?.body ?? "", sections, isOurs);
    if (now && body !== now.body) await api.octokit.rest.pulls.update({ ...api.name, pull_number: now.number, body });
    return now;
  }, api.signal);

  // A person's own choice of draft or ready stands until Divisi's verdict changes.
  const draft = objections(head).length > 0;
  if (pull && draft !== wasDraft && draft !== pull.isDraft) await setDraft(context, pull, draft);
  await remember(context, sections, draft);
}

async function setDraft({ api, log, run }: Context, { nodeId }: Pull, draft: boolean): Promise<void> {
  const mutation = draft ? "convertPullRequestToDraft" : "markPullRequestReadyForReview";
  try {
    await api.octokit.graphql(
      `mutation ($id: ID!) { ${mutation}(input: { pullRequestId: $id }) { pullRequest { isDraft } } }`,
      { id: nodeId },
    );
  } catch (error) {
    // Some plans have no drafts. The `divisi` check gives the same verdict.
    if (diagnose(error).kind === "passing") throw error;
    log.warn({ run: run.id }, `Could not change the pull request's draft state. ${messageOf(error)}`);
  }
}

/** Lines are noted before they are written, so that after a crash none of them passes for a person's. */
async function remember({ store, row }: Context, sections: Sections, draft?: boolean): Promise<Described> {
  const key = `${row.repository}:${row.branch}`;
  const known = Described.parse((await store.records.get("description", key)) ?? {});
  const written = Object.values(sections).flatMap((section) => section.split("\n"));
  const described = { lines: unique([...known.lines, ...written.map(lineId)]), draft: draft ?? known.draft };
  await store.records.put("description", key, described);
  return described;
}

function lineId(line: string): string {
  return sha256(line.trim()).slice(0, 12);
}

async function pullOf({ api }: Context, pull: GitHubPull): Promise<Pull> {
  return {
    number: pull.number,
    nodeId: pull.node_id,
    body: pull.body ?? "",
    isOpen: pull.state === "open",
    isMerged: Boolean(pull.merged_at),
    isDraft: pull.draft === true,
    isOurs: pull.user?.login === (await api.identity()).login,
  };
}
