import { createHash } from "node:crypto";
import { statSync } from "node:fs";
import { join } from "node:path";
import { deflateSync } from "node:zlib";
import { checkedId, type ObjectFormat, writeAtomically } from "./git-folder.ts";
import { type GitObject, ObjectReader } from "./object-reader.ts";

/** A mirror's objects. A run reads and writes hundreds, so none of them costs a process. */
export class Objects {
  #reader: ObjectReader | undefined;
  #createdMs: number | undefined;

  constructor(readonly folder: string) {}

  async find(id: string): Promise<GitObject | null> {
    return this.#currentReader().read(checkedId(id));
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
    writeAtomically(this.folder, `objects/${id.slice(0, 2)}/${id.slice(2)}`, deflateSync(object, { level: 1 }));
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
