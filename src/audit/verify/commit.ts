import { hash } from "node:crypto";
import { changedPaths, readTreeObject, resolveTree } from "../../git/local-repository.ts";
import { auditLogPath } from "../../orchestrator/core/views.ts";
import { UserError } from "../../util/errors.ts";
import { listed } from "../../util/text.ts";
import { envelopePath } from "../attestation.ts";
import { type Verification, withFailure } from "./verification.ts";

/** Checks that a commit's tree, less the run's two audit files, is the one that was gated. It writes nothing to the clone. */
export async function checkCommit(result: Verification, clone: string, revision: string): Promise<Verification> {
  const tree = await resolveTree(clone, revision);
  if (tree === null) {
    throw new UserError({
      cause: `Git finds no commit \`${revision}\` in ${clone}.`,
      remedy: "Fetch it, or correct --commit.",
    });
  }
  if (!result.sealed) return result;
  const log = auditLogPath(result.sealed.run);
  const receipt = [log, envelopePath(log)];
  const segments = receipt.map((path) => path.split("/"));
  if ((await treeWithout(clone, tree, segments)).id === result.sealed.tree) {
    return { ...result, checks: [...result.checks, `commit: ${revision} has the gated tree`] };
  }

  const files = (await changedPaths(clone, result.sealed.tree, tree))?.filter((path) => !receipt.includes(path));
  const which = files
    ? `These files differ: ${listed(files, 50)}.`
    : "This clone lacks the gated tree, so the files cannot be named.";
  return withFailure(result, `The tree of ${revision} is not the one that was gated. ${which}`);
}

/** The id that a tree would have without these files, and without the folders that they alone filled. */
async function treeWithout(clone: string, tree: string, paths: string[][]): Promise<{ id: string; isEmpty: boolean }> {
  const raw = await readTreeObject(clone, tree);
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
