import { randomUUID } from "node:crypto";
import { join } from "node:path";
import * as z from "zod";
import { moveBranch } from "../actions/branches.ts";
import { emptyTree } from "../git/bare-repository.ts";
import { isForced } from "../git/history.ts";
import { refusalOf } from "../git/rules.ts";
import { commitTree, signerOf, webFlow } from "../git/write.ts";
import { type Reply, type RepositoryCall, type Route, repositoryRoute } from "../http/route.ts";
import { apiUrlOf, gitCommitJson } from "../json/repositories.ts";
import type { Repository } from "../model/repository.ts";
import { parsed, Refusal } from "../refusal.ts";
import { commitAt } from "./repository.ts";

export const gitDataRoutes: Route[] = [
  repositoryRoute("POST /git/blobs", "contents:write", async ({ repository, body }) => {
    const { content, encoding } = parsed(newBlob, body);
    const sha = await writeBlob(repository, Buffer.from(content, encoding));
    return { status: 201, json: { sha, url: `${apiUrlOf(repository)}/git/blobs/${sha}` } };
  }),
  repositoryRoute("POST /git/trees", "contents:write", createTree),
  repositoryRoute("POST /git/commits", "contents:write", createCommit),
  repositoryRoute("POST /git/refs", "contents:write", async (call) => {
    const { ref, sha } = parsed(
      z.strictObject({ ref: z.string().startsWith("refs/heads/"), sha: objectId }),
      call.body,
    );
    await updateRef(call, { ref, sha, exists: false, force: false });
    return { status: 201, json: refJson(call.repository, ref, sha) };
  }),
  repositoryRoute("PATCH /git/refs/{ref}", "contents:write", async (call) => {
    const { sha, force } = parsed(z.strictObject({ sha: objectId, force: z.boolean().default(false) }), call.body);
    const ref = `refs/${call.param("ref")}`;
    await updateRef(call, { ref, sha, exists: true, force });
    return { json: refJson(call.repository, ref, sha) };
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

async function createTree({ site, repository, body }: RepositoryCall): Promise<Reply> {
  const { git } = repository;
  const { base_tree, tree } = parsed(newTree, body);
  const lines = await Promise.all(
    tree.map(async ({ path, mode, sha, content }) => {
      const id = content === undefined ? sha : await writeBlob(repository, Buffer.from(content));
      return id ? `${mode} ${id}\t${path}\0` : `0 ${"0".repeat(40)}\t${path}\0`;
    }),
  );
  const env = { GIT_INDEX_FILE: join(site.folder, `index-${randomUUID()}`) };
  const written =
    (await git.attempt(["read-tree", base_tree], { env })) &&
    (await git.attempt(["update-index", "-z", "--index-info"], { env, input: lines.join("") })) &&
    (await git.attempt(["write-tree"], { env }));
  if (!written) throw new Refusal(422, "GitRPC::BadObjectState");
  const sha = written.toString().trim();
  const url = `${apiUrlOf(repository)}/git/trees/${sha}`;
  return { status: 201, json: { sha, url, tree: await git.entries(sha, false), truncated: false } };
}

async function createCommit({ site, repository, body }: RepositoryCall): Promise<Reply> {
  const { author, committer, ...commit } = parsed(newCommit, body);
  const signers = { author: author ?? signerOf(site.app.bot), committer: committer ?? author ?? webFlow };
  const sha = await commitTree(repository.git, { ...commit, ...signers }).catch(() => {
    throw new Refusal(422, "Tree or parent SHA does not exist");
  });
  if (!author && !committer) repository.signedByGitHub.add(sha);
  return { status: 201, json: await gitCommitJson(repository, await commitAt(repository, sha)) };
}

function updateRef(
  { site, repository, token }: RepositoryCall,
  { ref, sha, exists, force }: { ref: string; sha: string; exists: boolean; force: boolean },
): Promise<void> {
  const { git, branches } = repository;
  const branch = ref.replace("refs/heads/", "");
  return git.exclusive(async () => {
    if (branches.has(branch) !== exists)
      throw new Refusal(422, exists ? "Reference does not exist" : "Reference already exists");
    if (!(await git.commit(sha))) throw new Refusal(422, "Object does not exist");
    const update = { branch, before: branches.get(branch), after: sha };
    if (!force && (await isForced(git, update))) throw new Refusal(422, "Update is not a fast forward");
    const refusal = await refusalOf(repository, update, token.permissions);
    if (refusal) throw new Refusal(422, refusal.replace("GH013: ", ""));
    await moveBranch(repository, branch, sha, site.app.bot);
  });
}

function writeBlob({ git }: Repository, input: Buffer): Promise<string> {
  return git.run(["hash-object", "-w", "--stdin"], { input });
}

function refJson(repository: Repository, ref: string, sha: string): object {
  const url = `${apiUrlOf(repository)}/git`;
  return {
    ref,
    node_id: `REF_${ref}`,
    url: `${url}/${ref}`,
    object: { type: "commit", sha, url: `${url}/commits/${sha}` },
  };
}
