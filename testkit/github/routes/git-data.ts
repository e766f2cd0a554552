import { randomUUID } from "node:crypto";
import { join } from "node:path";
import * as z from "zod";
import { moveBranch } from "../actions/branches.ts";
import { emptyTree } from "../git/bare-repository.ts";
import { isForced, pushRejection } from "../git/rules.ts";
import { accountSigner, commitTree, webFlow } from "../git/write.ts";
import { type RepositoryRequest, repositoryRoute, type StandInResponse, type StandInRoute } from "../http/route.ts";
import { HttpError, parseBody } from "../http-error.ts";
import { gitCommitJson, repositoryApiUrl } from "../json/repositories.ts";
import type { Repository } from "../model.ts";
import { commitAt } from "./repository.ts";

export const gitDataRoutes: StandInRoute[] = [
  repositoryRoute("POST /git/blobs", "contents:write", async ({ repository, body }) => {
    const { content, encoding } = parseBody(newBlob, body);
    const sha = await writeBlob(repository, Buffer.from(content, encoding));
    return { status: 201, json: { sha, url: `${repositoryApiUrl(repository)}/git/blobs/${sha}` } };
  }),
  repositoryRoute("POST /git/trees", "contents:write", createTree),
  repositoryRoute("POST /git/commits", "contents:write", createCommit),
  repositoryRoute("POST /git/refs", "contents:write", async (request) => {
    const { ref, sha } = parseBody(
      z.strictObject({ ref: z.string().startsWith("refs/heads/"), sha: objectId }),
      request.body,
    );
    await updateRef(request, { ref, sha, exists: false, force: false });
    return { status: 201, json: refJson(request.repository, ref, sha) };
  }),
  repositoryRoute("PATCH /git/refs/{ref}", "contents:write", async (request) => {
    const { sha, force } = parseBody(
      z.strictObject({ sha: objectId, force: z.boolean().default(false) }),
      request.body,
    );
    const ref = `refs/${request.param("ref")}`;
    await updateRef(request, { ref, sha, exists: true, force });
    return { json: refJson(request.repository, ref, sha) };
  }),
];

const objectId = z.string().regex(/^[0-9a-f]{40}$/);
const newBlob = z.strictObject({ content: z.string(), encoding: z.enum(["utf-8", "base64"]).default("utf-8") });
const newTree = z.strictObject({
  base_tree: objectId.default(emptyTree),
  tree: z
    .array(
      z.strictObject({
        path: z.string(),
        mode: z.enum(["100644", "100755", "160000", "120000"]),
        type: z.enum(["blob", "commit"]).optional(),
        sha: objectId.nullish(),
        content: z.string().optional(),
      }),
    )
    .min(1),
});
const signer = z.strictObject({ name: z.string(), email: z.string(), date: z.string().optional() });
const newCommit = z.strictObject({
  message: z.string(),
  tree: objectId,
  parents: z.array(objectId).default([]),
  author: signer.optional(),
  committer: signer.optional(),
});

async function createTree({ site, repository, body }: RepositoryRequest): Promise<StandInResponse> {
  const { git } = repository;
  const { base_tree, tree } = parseBody(newTree, body);
  const lines = await Promise.all(
    tree.map(async ({ path, mode, sha, content }) => {
      const id = content === undefined ? sha : await writeBlob(repository, Buffer.from(content));
      return id ? `${mode} ${id}\t${path}\0` : `0 ${"0".repeat(40)}\t${path}\0`;
    }),
  );
  const env = { GIT_INDEX_FILE: join(site.folder, `index-${randomUUID()}`) };
  const written =
    (await git.tryRun(["read-tree", base_tree], { env })) &&
    (await git.tryRun(["update-index", "-z", "--index-info"], { env, input: lines.join("") })) &&
    (await git.tryRun(["write-tree"], { env }));
  if (!written) throw new HttpError(422, "GitRPC::BadObjectState");
  const sha = written.toString().trim();
  const url = `${repositoryApiUrl(repository)}/git/trees/${sha}`;
  return { status: 201, json: { sha, url, tree: await git.entries(sha, false), truncated: false } };
}

async function createCommit({ site, repository, body }: RepositoryRequest): Promise<StandInResponse> {
  const { author, committer, ...commit } = parseBody(newCommit, body);
  const signers = { author: author ?? accountSigner(site.app.bot), committer: committer ?? author ?? webFlow };
  const sha = await commitTree(repository.git, { ...commit, ...signers }).catch(() => {
    throw new HttpError(422, "Tree or parent SHA does not exist");
  });
  if (!author && !committer) repository.signedByGitHub.add(sha);
  return { status: 201, json: await gitCommitJson(repository, await commitAt(repository, sha)) };
}

function updateRef(
  { site, repository, token }: RepositoryRequest,
  { ref, sha, exists, force }: { ref: string; sha: string; exists: boolean; force: boolean },
): Promise<void> {
  const { git, branches } = repository;
  const branch = ref.replace("refs/heads/", "");
  return git.exclusive(async () => {
    if (branches.has(branch) !== exists)
      throw new HttpError(422, exists ? "Reference does not exist" : "Reference already exists");
    if (!(await git.commit(sha))) throw new HttpError(422, "Object does not exist");
    const update = { branch, before: branches.get(branch), after: sha };
    if (!force && (await isForced(git, update))) throw new HttpError(422, "Update is not a fast forward");
    const refusal = await pushRejection(repository, update, token.permissions);
    if (refusal) throw new HttpError(422, refusal.replace("GH013: ", ""));
    await moveBranch(repository, branch, sha, site.app.bot);
  });
}

function writeBlob({ git }: Repository, input: Buffer): Promise<string> {
  return git.run(["hash-object", "-w", "--stdin"], { input });
}

function refJson(repository: Repository, ref: string, sha: string): object {
  const url = `${repositoryApiUrl(repository)}/git`;
  return {
    ref,
    node_id: `REF_${ref}`,
    url: `${url}/${ref}`,
    object: { type: "commit", sha, url: `${url}/commits/${sha}` },
  };
}
