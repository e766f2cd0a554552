import { createHash } from "node:crypto";
import { UserError } from "../../errors.ts";
import { auditLogPath } from "../../orchestrator/views.ts";
import { usersGit } from "../../runner/git/local-repository.ts";
import { listed } from "../../text.ts";
import { envelopePath } from "../attestation.ts";
import { failed, type Verification } from "./log.ts";

/** Checks that a commit's tree, less the run's two audit files, is the one that was gated. It writes nothing to the clone. */
export async function checkCommit(result: Verification, clone: string, revision: string): Promise<Verification> {
  const found = await usersGit(clone, ["rev-parse", "--verify", "--end-of-options", `${revision}^{tree}`]);
  if (found.code !== 0) {
    throw new UserError({
      cause: `Git finds no commit \`${revision}\` in ${clone}.`,
      remedy: "Fetch it, or correct --commit.",
    });
  }
  if (!result.sealed) return result;
  const tree = found.stdout.toString().trim();
  const receipt = [auditLogPath(result.sealed.run), envelopePath(auditLogPath(result.sealed.run))];
  const rest = await treeWithout(
    clone,
    tree,
    receipt.map((path) => path.split("/")),
  );
  if (rest.id === result.sealed.tree)
    return { ...result, checks: [...result.checks, `commit: ${revision} has the gated tree`] };

  const diff = await usersGit(clone, [
    "diff-tree",
    "-r",
    "-z",
    "--name-only",
    "--no-renames",
    result.sealed.tree,
    tree,
  ]);
  const files = diff.stdout
    .toString()
    .split("\0")
    .filter((path) => path && !receipt.includes(path));
  const which =
    diff.code === 0
      ? `These files differ: ${listed(files, 50)}.`
      : "This clone lacks the gated tree, so the files cannot be named.";
  return failed(result, `The tree of ${revision} is not the one that was gated. ${which}`);
}

/** The id that a tree would have without these files, and without the folders that they alone filled. */
async function treeWithout(clone: string, tree: string, paths: string[][]): Promise<{ id: string; isEmpty: boolean }> {
  const { stdout: raw, code, stderr } = await usersGit(clone, ["cat-file", "tree", tree]);
  if (code !== 0) throw new Error(`git cannot read the tree ${tree}: ${stderr}`);
  const idBytes = tree.length / 2;
  const kept: Buffer[] = [];
  for (
    let start = 0, end = raw.indexOf(0) + 1;
    start < raw.length;
    start = end + idBytes, end = raw.indexOf(0, start) + 1
  ) {
    const [head, id] = [raw.subarray(start, end), raw.subarray(end, end + idBytes)];
    const isFolder = head.toString().startsWith("40000 ");
    const within = paths
      .filter(([name]) => head.toString().replace(/^\d+ /, "") === `${name}\0`)
      .map((path) => path.slice(1));
    const inner = isFolder && within[0]?.length ? await treeWithout(clone, id.toString("hex"), within) : null;
    const isRemoved = inner ? inner.isEmpty : !isFolder && within[0]?.length === 0;
    if (!isRemoved) kept.push(head, inner ? Buffer.from(inner.id, "hex") : id);
  }
  const content = Buffer.concat(kept);
  const id = createHash(idBytes === 20 ? "sha1" : "sha256")
    .update(`tree ${content.length}\0`)
    .update(content)
    .digest("hex");
  return { id, isEmpty: kept.length === 0 };
}
