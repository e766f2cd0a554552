import { createHash } from "node:crypto";
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { deflateSync, inflateSync } from "node:zlib";
import { BoundedMap } from "../util/bounded-map.ts";
import { checkedId, type ObjectFormat, writeAtomically } from "./git-folder.ts";
import { type GitObject, ObjectReader } from "./object-reader.ts";

const smallBytes = 256 * 1024;

/** Each step of a task reads the same few again. `stamp` is the size of an object's own file, or when its mirror was made. */
const remembered = new BoundedMap<{ object: GitObject; stamp: number }>(256);
const mostRememberedBytes = 16 * 1024;

/** A mirror's objects. A run reads and writes hundreds, so none of them costs a process. */
export class Objects {
  #reader: ObjectReader | undefined;
  #createdMs: number | undefined;

  constructor(readonly folder: string) {}

  async find(id: string): Promise<GitObject | null> {
    return this.findSmall(id) ?? this.#askGit(id);
  }

  /** An object that has a small file of its own, as most of a run's have. Null leaves the rest, and any damage, to git. */
  findSmall(id: string): GitObject | null {
    const file = `${this.folder}/${pathOf(checkedId(id))}`;
    try {
      const fileBytes = statSync(file, { throwIfNoEntry: false })?.size ?? smallBytes;
      if (fileBytes >= smallBytes) return null;
      const known = remembered.get(file);
      if (known?.stamp === fileBytes) return known.object;
      const stored = inflateSync(readFileSync(file), { maxOutputLength: smallBytes });
      const start = stored.indexOf(0) + 1;
      const [type = "", size] = stored.toString("latin1", 0, start - 1).split(" ");
      if (Number(size) !== stored.length - start) return null;
      return remember(file, fileBytes, { type, content: stored.subarray(start) });
    } catch {
      return null;
    }
  }

  async read(id: string): Promise<GitObject> {
    const object = await this.find(id);
    if (object === null) throw new Error(`The mirror lacks the object ${id}.`);
    return object;
  }

  /** The tree that a commit or a tree stands for. */
  async treeOf(treeish: string): Promise<{ id: string; content: Buffer }> {
    const { type, content } = await this.read(treeish);
    if (type === "tree") return { id: treeish, content };
    if (type !== "commit") throw new Error(`${treeish} is a ${type}, not a commit or a tree.`);
    return this.treeOf(content.toString("latin1", "tree ".length, content.indexOf("\n")));
  }

  write(format: ObjectFormat, type: "blob" | "tree" | "commit", content: Uint8Array): string {
    const header = Buffer.from(`${type} ${content.length}\0`);
    const stored = Buffer.concat([header, content]);
    const id = createHash(format).update(stored).digest("hex");
    const deflated = deflateSync(stored, { level: 1 });
    writeAtomically(this.folder, pathOf(id), deflated);
    remember(`${this.folder}/${pathOf(id)}`, deflated.length, { type, content: stored.subarray(header.length) });
    return id;
  }

  async #askGit(id: string): Promise<GitObject | null> {
    const createdMs = statSync(join(this.folder, "config"), { throwIfNoEntry: false })?.ctimeMs ?? Number.NaN;
    const name = `${this.folder} ${id}`;
    const known = remembered.get(name);
    if (known?.stamp === createdMs) return known.object;

    // A reader would go on answering from the open packs of a mirror that has been replaced.
    if (createdMs !== this.#createdMs) this.#reader?.end();
    this.#createdMs = createdMs;
    if (!this.#reader || this.#reader.ended) this.#reader = new ObjectReader(this.folder);
    const object = await this.#reader.read(id);
    return object && remember(name, createdMs, object);
  }
}

function remember(name: string, stamp: number, { type, content }: GitObject): GitObject {
  // A copy, since the content may be part of a far larger buffer.
  if (content.length <= mostRememberedBytes)
    remembered.set(name, { object: { type, content: Buffer.from(content) }, stamp });
  return { type, content };
}

function pathOf(id: string): string {
  return `objects/${id.slice(0, 2)}/${id.slice(2)}`;
}
