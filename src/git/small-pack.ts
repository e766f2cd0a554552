import { createHash } from "node:crypto";
import { deflateSync } from "node:zlib";
import { readCommit } from "./commits.ts";
import { formatOf } from "./git-folder.ts";
import type { GitObject } from "./object-reader.ts";
import type { Objects } from "./objects.ts";
import { entriesOf, modes, subtree } from "./trees.ts";

const mostObjects = 100;
const mostBytes = 256 * 1024;

/**
 * A pack of what one small commit adds to its parents, which the receiver has. Each task needs two, and they are not
 * worth a process. Null for anything more, which git packs more tightly.
 */
export async function smallPack(objects: Objects, commit: string, known: string[]): Promise<Buffer | null> {
  const { tree, parents } = await readCommit(objects, commit);
  if (!parents.every((parent) => known.includes(parent))) return null;
  const packed = new Map<string, Buffer>();
  let bytes = 0;

  function add(id: string): boolean {
    const object = objects.findSmall(id);
    bytes += object?.content.length ?? 0;
    if (!object || bytes > mostBytes || packed.size >= mostObjects) return false;
    packed.set(id, packedForm(object));
    return true;
  }

  async function addTree(id: string, earlier: string | undefined): Promise<boolean> {
    if (!add(id)) return false;
    const [before, after] = await Promise.all([entriesOf(objects, earlier), entriesOf(objects, id)]);
    for (const [name, { mode, object }] of after) {
      if (mode === modes.submodule || object === before.get(name)?.object) continue;
      if (!(mode === modes.folder ? await addTree(object, subtree(before.get(name))) : add(object))) return false;
    }
    return true;
  }

  if (!add(commit) || !(await addTree(tree, parents[0]))) return null;
  const header = Buffer.from("PACK\0\0\0\x02\0\0\0\0");
  header.writeUInt32BE(packed.size, 8);
  const pack = Buffer.concat([header, ...packed.values()]);
  return Buffer.concat([pack, createHash(formatOf(commit)).update(pack).digest()]);
}

/** The type and the size's low four bits, then seven more bits to a byte. A byte's high bit says that another follows. */
function packedForm({ type, content }: GitObject): Buffer {
  const header = [((["commit", "tree", "blob"].indexOf(type) + 1) << 4) | (content.length & 0x0f)];
  for (let rest = content.length >> 4; rest > 0; rest >>= 7) header.push(rest & 0x7f);
  const marked = header.map((byte, index) => (index < header.length - 1 ? byte | 0x80 : byte));
  return Buffer.concat([Buffer.from(marked), deflateSync(content)]);
}
