import { isUtf8 } from "node:buffer";
import type { FileChange, Mirror } from "../../git/mirror.ts";
import { landedTasks } from "../../orchestrator/core/views.ts";
import type { Store } from "../../store/store.ts";
import { errorMessage, UserError } from "../../util/errors.ts";
import type { RepositoryApi } from "../api/client.ts";
import { httpStatus, retryRequest } from "../api/errors.ts";
import { readPublication, recordSignedCopies } from "../publication.ts";
import type { PublishContext } from "./context.ts";

const maxInlineBytes = 100_000;
const suggestSshKey = "Ask the operator to set `signing` in `server.yml`, so that later runs sign with an SSH key.";

/**
 * Recreates the run's commits through GitHub's API, which signs them when no author is named, and moves the branch
 * to the last. Their ids change; their trees must not.
 */
export async function pushSigned(
  store: Store,
  { api, run }: PublishContext,
  mirror: Mirror,
  sealed: string,
  isNew: boolean,
): Promise<{ result: "pushed"; head: string } | { result: "moved" } | { result: "refused"; message: string }> {
  const { git } = api.octokit.rest;
  const signedAs = { ...(await readPublication(store, run.id))?.signedAs };
  for (const commit of [...landedTasks(run).map(({ landing }) => landing.commit), sealed]) {
    signedAs[commit] ??= await createSignedCopy(api, mirror, commit, signedAs);
    await recordSignedCopies(store, run.id, signedAs);
  }
  const head = signedAs[sealed] ?? sealed;
  const ref = `heads/${run.spec.branch}`;
  try {
    if (isNew) await git.createRef({ ...api.name, ref: `refs/${ref}`, sha: head });
    else await git.updateRef({ ...api.name, ref, sha: head, force: false });
  } catch (error) {
    if (![409, 422].includes(httpStatus(error) ?? 0)) throw error;
    const message = errorMessage(error);
    return /already exists|fast.forward/i.test(message) ? { result: "moved" } : { result: "refused", message };
  }
  return { result: "pushed", head };
}

/** Objects that no branch reaches are harmless, so each of these writes may be repeated. */
async function createSignedCopy(
  api: RepositoryApi,
  mirror: Mirror,
  commit: string,
  signedAs: Record<string, string>,
): Promise<string> {
  const { git } = api.octokit.rest;
  const { tree, parents, message } = await mirror.readCommit(commit);
  const before = await mirror.revision(parents[0] ?? commit);
  const changes = await mirror.changes(before.tree, tree);
  const entries: TreeEntry[] = [];
  // Deletions go first, since a file may take a folder's place.
  for (const change of changes.toSorted((a, b) => Number(a.entry !== null) - Number(b.entry !== null))) {
    entries.push(await createTreeEntry(api, mirror, tree, change));
  }
  const newTree = { ...api.name, base_tree: before.tree, tree: entries };
  const createdTree =
    entries.length === 0 ? tree : (await retryRequest(() => git.createTree(newTree), api.signal)).data.sha;
  const copy = {
    ...api.name,
    message,
    tree: createdTree,
    parents: parents.map((parent) => signedAs[parent] ?? parent),
  };
  const { data } = await retryRequest(() => git.createCommit(copy), api.signal);

  if (data.tree.sha !== tree) {
    const cause = `The rules ask for signed commits, but GitHub's signed copy has the tree ${data.tree.sha}, and ${tree} was gated.`;
    throw new UserError({ cause, remedy: `Let the App bypass that rule. ${suggestSshKey}` });
  }
  if (!data.verification.verified) {
    const cause = `The rules ask for signed commits, and GitHub did not sign Divisi's (${data.verification.reason}).`;
    throw new UserError({ cause, remedy: `Lift that rule for now. ${suggestSshKey}` });
  }
  return data.sha;
}

interface TreeEntry {
  path: string;
  mode: "100644" | "100755" | "120000" | "160000";
  type: "blob" | "commit";
  sha?: string | null;
  content?: string;
}

async function createTreeEntry(
  api: RepositoryApi,
  mirror: Mirror,
  tree: string,
  change: FileChange,
): Promise<TreeEntry> {
  const { path, entry } = change;
  if (!entry) return { path, mode: "100644", type: "blob", sha: null };
  const mode = entry.mode as TreeEntry["mode"];
  const content = await mirror.tree(tree).read(path);
  if (!content) return { path, mode, type: "commit", sha: entry.object };
  // Small text files are inlined in the tree, which saves one rate-limited write for each file.
  const isText = content.length > 0 && content.length <= maxInlineBytes && isUtf8(content) && !content.includes(0);
  if (isText) return { path, mode, type: "blob", content: content.toString() };
  const blob = { ...api.name, encoding: "base64", content: content.toString("base64") };
  const { data } = await retryRequest(() => api.octokit.rest.git.createBlob(blob), api.signal);
  return { path, mode, type: "blob", sha: data.sha };
}
