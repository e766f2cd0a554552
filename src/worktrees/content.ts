import { rmSync } from "node:fs";
import { join } from "node:path";
import { git, tryGit } from "../git/git.ts";
import type { Entry, Remote } from "../git/mirror.ts";
import { joinNames, splitNames } from "../git/names.ts";
import { modes } from "../git/trees.ts";
import type { Notice } from "../orchestrator/core/model/values.ts";
import { messageOf } from "../util/errors.ts";
import { clip } from "../util/text.ts";
import { type Checkout, checkOut, isNamed, objectsOf, optionsFor, writePrivateGit } from "./checkout.ts";
import { readPlainFile } from "./files.ts";
import { lfsNotices, pointersAmong, replacePointers } from "./lfs.ts";
import type { Submodule } from "./submodule-remote.ts";
import type { WorktreeSource } from "./worktree.ts";

/** Paths that may be submodules, and paths that may be pointers. */
interface Candidates {
  folders: string[];
  files: string[];
}

const mostNesting = 8;

/** What a commit only points to: submodules, and the files in Git LFS. */
export class Content {
  /** The paths of submodules, fetched or not. */
  readonly submodules = new Set<string>();
  /** The pointer's blob for each LFS content, by the content's digest. */
  readonly pointers = new Map<string, string>();
  readonly notices: Notice[] = [];
  /** The objects that the private git directories borrow. */
  readonly borrowed: string[];

  constructor(
    private readonly checkout: Checkout,
    private readonly source: Pick<WorktreeSource, "remote" | "lfs" | "start">,
    private readonly nesting: number = 0,
  ) {
    this.borrowed = [objectsOf(checkout.mirror)];
  }

  /** Completes paths that were just checked out from `tree`. It gives those that now hold LFS content. */
  async complete(tree: string, { folders, files }: Candidates): Promise<string[]> {
    const entries = this.checkout.mirror.tree(tree);
    for (const path of folders) {
      const entry = await entries.entry(path);
      if (entry?.mode !== modes.submodule) continue;
      this.submodules.add(path);
      const start = this.checkout.mirror.tree(this.source.start ?? tree);
      const trusted = (await start.entry(path))?.object === entry.object ? start : entries;
      await this.#addSubmodule(await trusted.entry(".gitmodules"), path, entry.object);
    }

    const pointers = await pointersAmong(this.checkout, files);
    for (const [path, { oid }] of pointers) this.pointers.set(oid, ((await entries.entry(path)) as Entry).object);
    const reasons =
      this.source.lfs === "fetch"
        ? await replacePointers(this.checkout, pointers, this.source.remote)
        : new Map([...pointers.keys()].map((path) => [path, "the settings say `lfs: pointers`."]));
    this.notices.push(...lfsNotices(reasons));
    return [...pointers.keys()].filter((path) => !reasons.has(path));
  }

  /** Completes a whole checkout, and gives it its private git directory. It gives what `complete` does. */
  async completeCheckout(commit: string, { folders, files }: Candidates): Promise<string[]> {
    const { root } = this.checkout;
    const usesLfs = files.some(
      (path) => isNamed(path, ".gitattributes") && readPlainFile(root, path, 100e6)?.includes("filter=lfs"),
    );
    const replaced = await this.complete(commit, { folders, files: usesLfs ? files : [] });
    writePrivateGit(this.checkout, commit);
    if (replaced.length === 0) return replaced;
    // The agent's git has no LFS filter, so it would show these as changed, and a reset would put the pointers back.
    const agents = { ...this.checkout, index: join(root, ".git/index") };
    await git(["update-index", "--skip-worktree", "-z", "--stdin"], optionsFor(agents, joinNames(replaced)));
    return replaced;
  }

  async #addSubmodule(gitmodules: Entry | null, path: string, commit: string): Promise<void> {
    const missing = (reason: string): void => {
      this.notices.push({ kind: "missing-content", path, detail: `This submodule is missing: ${clip(reason, 400)}` });
    };
    const submodule = gitmodules && (await this.#declared(gitmodules.object, path));
    if (!submodule) return missing("`.gitmodules` gives no address for it.");
    if (this.nesting >= mostNesting) return missing("submodules are nested too deeply.");
    if (/[\uf780-\uf7ff]/.test(path)) return missing("its path is not UTF-8.");

    const { submoduleRemote } = await import("./submodule-remote.ts");
    const remote = async (): Promise<Remote> => submoduleRemote(await this.source.remote(), submodule);
    const mirror = await this.checkout.mirror.submodule(path);
    try {
      await mirror.fetch(remote, [commit]);
    } catch (error) {
      return missing(messageOf(error));
    }

    const checkout = { mirror, root: join(this.checkout.root, path), index: `${this.checkout.index}-submodule` };
    rmSync(checkout.index, { force: true });
    await checkOut(checkout, commit);
    const inner = new Content(checkout, { remote, lfs: this.source.lfs }, this.nesting + 1);
    const paths = await mirror.tree(commit).paths();
    await inner.completeCheckout(commit, { folders: paths, files: paths });
    this.borrowed.push(...inner.borrowed);
    this.notices.push(...inner.notices.map((notice) => ({ ...notice, path: `${path}/${notice.path}` })));
  }

  async #declared(blob: string, path: string): Promise<Submodule | undefined> {
    const args = ["config", "-z", "--no-includes", "--blob", blob, "--get-regexp", "^submodule\\..*\\.(path|url)$"];
    const settings = new Map<string, string>();
    for (const setting of splitNames((await tryGit(args, { folder: this.checkout.mirror.path })).stdout)) {
      const [key = "", ...value] = setting.split("\n");
      settings.set(key.slice("submodule.".length), value.join("\n"));
    }
    const key = [...settings].find(([key, value]) => key.endsWith(".path") && value.replace(/\/$/, "") === path)?.[0];
    const name = key?.slice(0, -".path".length);
    const url = settings.get(`${name}.url`);
    return name === undefined || url === undefined ? undefined : { name, path, url };
  }
}
