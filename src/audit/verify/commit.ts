import { hash } from "node:crypto";
import { usersGit } from "../../git/local-repository.ts";
import { auditLogPath } from "../../orchestrator/core/views.ts";
import { UserError } from "../../util/errors.ts";
import { listed } from "../../util/text.ts";
import { envelopePath } from "../attestation.ts";
import { type Verification, withFailure } from "./verification.ts";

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
  const log = auditLogPath(result.sealed.run);
  const receipt = [log, envelopePath(log)];
  const segments = receipt.map((path) => path.split("/"));
  if ((await treeWithout(clone, tree, segments)).id === result.sealed.tree) {
    return { ...result, checks: [...result.checks, `commit: ${revision} has the gated tree`] };
  }

  const trees = [result.sealed.tree, tree];
  const diff = await usersGit(clone, ["diff-tree", "-r", "-z", "--name-only", "--no-renames", ...trees]);
  const files = diff.stdout
    .toString()
    .split("\0")
    .filter((path) => path && !receipt.includes(path));
  const which =
    diff.code === 0
      ? `These files differ: ${listed(files, 50)}.`
      : "This clone lacks the gated tree, so the files cannot be named.";
  return withFailure(result, `The tree of ${revision} is not the one that was gated. ${which}`);
}

/** The id that a tree would have without these files, and without the folders that they alone filled. */
async function treeWithout(clone: string, tree: string, paths: string[][]): Promise<{ id: string; isEmpty: boolean }> {
  const { stdout: raw, code, stderr } = await usersGit(clone, ["cat-file", "tree", tree]);
  if (code !== 0) throw new Error(`git cannot read the tree ${tree}: ${stderr}`);
  const idBytes = tree.length / 2;
  const kept: Buffer[] = [];
  for (const { header, id, name, isFolder } of treeEntries(raw, idBytes)) {
    const within = paths.filter(([first]) => first === name).map((path) => path.slice(1));
    if (isFolder && within.some((path) => path.length > 0)) {
      const inner = await treeWithout(clone, id.toString("hex"), within);
      if (!inner.isEmpty) kept.push(header, Buffer.from(inner.id, "hex"));
    } else if (isFolder || !within.some((path) => path.length === 0)) kept.push(header, id);
  }
  const content = Buffer.concat(kept);
  const object = Buffer.concat([Buffer.from(`tree ${content.length}\0`), content]);
  return { id: hash(idBytes === 20 ? "sha1" : "sha256", object), isEmpty: kept.length === 0 };
}

/** Git stores each as a header, `MODE NAME\0`, and the bytes of an id. */
function* treeEntries(
  raw: Buffer,
  idBytes: number,
): Generator<{ header: Buffer; id: Buffer; name: string; isFolder: boolean }> {
  for (let start = 0; start < raw.length; ) {
    const end = raw.indexOf(0, start) + 1;
    const header = raw.subarray(start, end);
    const [, mode, name = ""] = /^(\d+) (.*)\0$/s.exec(header.toString()) ?? [];
    yield { header, id: raw.subarray(end, end + idBytes), name, isFolder: mode === "40000" };
    start = end + idBytes;
  }
}
