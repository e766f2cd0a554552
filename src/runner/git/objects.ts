import { createHash } from "node:crypto";
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { deflateSync, inflateSync } from "node:zlib";
import { checkedId, type ObjectFormat, writeAtomically } from "./git-folder.ts";
import { type GitObject, ObjectReader } from "./object-reader.ts";

const smallBytes = 256 * 1024;

/** A mirror's objects. A run reads and writes hundreds, so none of them costs a process. */
export class Objects {
  #reader: ObjectReader | undefined;
  #createdMs: number | undefined;

  constructor(readonly folder: string) {}

  async find(id: string): Promise<GitObject | null> {
    return this.findSmall(id) ?? this.#currentReader().read(id);
  }

  /** An object that has a small file of its own, as most of a run's have. Null leaves the rest, and any damage, to git. */
  findSmall(id: string): GitObject | null {
    const file = join(this.folder, pathOf(checkedId(id)));
    try {
      if ((statSync(file, { throwIfNoEntry: false })?.size ?? smallBytes) >= smallBytes) return null;
      const object = inflateSync(readFileSync(file), { maxOutputLength: smallBytes });
      const start = object.indexOf(0) + 1;
      const [type = "", size] = object.toString("latin1", 0, start - 1).split(" ");
      return Number(size) === object.length - start ? { type, content: object.subarray(start) } : null;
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
    const object = Buffer.concat([Buffer.from(`${type} ${content.length}\0`), content]);
    const id = createHash(format).update(object).digest("hex");
    writeAtomically(this.folder, pathOf(id), deflateSync(object, { level: 1 }));
    return id;
  }

  /** A reader would go on answering from the open packs of a mirror that has been replaced. */
  #currentReader(): ObjectReader {
    const createdMs = statSync(join(this.folder, "config"), { throwIfNoEntry: false })?.ctimeMs;
    if (createdMs !== this.#createdMs) this.#reader?.end();
    this.#createdMs = createdMs;
    if (!this.#reader || this.#reader.ended) this.#reader = new ObjectReader(this.folder);
    return this.#reader;
  }
}

function pathOf(id: string): string {
  return `objects/${id.slice(0, 2)}/${id.slice(2)}`;
}
