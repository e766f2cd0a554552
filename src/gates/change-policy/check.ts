import type { FileChange, Mirror, Tree } from "../../git/mirror.ts";
import type { Notice } from "../../orchestrator/core/model/values.ts";
import type { Registries } from "../../sandbox/registries/registries.ts";
import type { Secrets } from "../../util/secrets.ts";
import { clip, listed } from "../../util/text.ts";
import { truncateNotices } from "../reports/notices.ts";
import { dependencyNotices } from "./dependencies.ts";
import { newDownloadHosts } from "./download-hosts.ts";
import { describeCollisions, newCollisions, unportableName } from "./names.ts";
import { addsKnownSecret, possibleSecrets } from "./secrets.ts";

interface Change {
  mirror: Mirror;
  from: string;
  to: string;
  changes: FileChange[];
  secrets: Secrets;
  registries: Pick<Registries, "includes">;
}

interface ChangeFindings {
  /** Why the change may not land, and what to do about it. */
  refusal: string | null;
  notices: Notice[];
}

const mebibyte = 1024 * 1024;
/** GitHub refuses a larger file. */
export const changeLimits = { files: 20_000, fileBytes: 100 * mebibyte, totalBytes: 500 * mebibyte };
const maxNotices = 50;

/** Checks an attempt's change for size, names, secrets and download hosts, before any of it is stored. */
export async function checkChange({ mirror, from, to, changes, secrets, registries }: Change): Promise<ChangeFindings> {
  const refuse = (refusal: string): ChangeFindings => ({ refusal: secrets.mask(refusal), notices: [] });
  const tooLarge = (what: string): ChangeFindings =>
    refuse(`${what} Leave out build output and installed packages, or add them to .gitignore.`);
  if (changes.length > changeLimits.files) {
    return tooLarge(`The change touches ${changes.length} files, and the limit is ${changeLimits.files}.`);
  }

  const base = mirror.tree(from);
  const result = mirror.tree(to);
  const added = changes.filter(({ status }) => status === "added");
  const collisions = added.length > 0 ? await newCollisions(result, [base]) : [];
  if (collisions.length > 0) return refuse(describeCollisions(collisions));

  const notices = added.flatMap(({ path }) => unportableName(path));
  let totalBytes = 0;
  for await (const { path, status, before, after } of readChanges(base, result, changes)) {
    if (status === "added" && secrets.foundIn(Buffer.from(path))) {
      return refuse("The name of a new file holds one of the server's secrets. Rename the file.");
    }
    if (!after) continue;
    totalBytes += after.length;
    if (after.length > changeLimits.fileBytes) return tooLarge(`\`${path}\` is over the limit of 100 MiB for a file.`);
    if (totalBytes > changeLimits.totalBytes) {
      return tooLarge("The changed files are over the limit of 500 MiB in all.");
    }

    if (addsKnownSecret(secrets, before, after)) {
      return refuse(
        `\`${path}\` holds one of the server's secrets. Take it out, and read it from the environment instead.`,
      );
    }
    const hosts = await newDownloadHosts(path, before, after, base, registries);
    if (hosts.length > 0) {
      return refuse(
        `\`${path}\` now downloads from ${listed(hosts)}, which is no registry of the runner's package managers. Take the package from the registry. If this is the registry, ask the operator to install its package manager (for Python, pip) on the runner, or to name it in that tool's settings.`,
      );
    }
    notices.push(...dependencyNotices(path, before, after), ...(await possibleSecrets(path, before, after)));
  }
  return {
    refusal: null,
    notices: truncateNotices(notices, maxNotices).map((notice) => ({
      ...notice,
      detail: clip(secrets.mask(notice.detail), 500),
    })),
  };
}

interface ChangedFile extends FileChange {
  /** Empty for a new file. */
  before: Buffer;
  /** Null for a deleted file or a submodule. */
  after: Buffer | null;
}

/** Concurrent reads share a git process. The batches are small because each file may be as large as the limit. */
const filesPerBatch = 16;

async function* readChanges(from: Tree, to: Tree, changes: FileChange[]): AsyncGenerator<ChangedFile> {
  const read = async (change: FileChange): Promise<ChangedFile> => {
    const { path, status, entry } = change;
    const [before, after] = await Promise.all([status === "modified" ? from.read(path) : null, entry && to.read(path)]);
    return { ...change, before: before ?? Buffer.alloc(0), after };
  };
  for (let start = 0; start < changes.length; start += filesPerBatch) {
    yield* await Promise.all(changes.slice(start, start + filesPerBatch).map(read));
  }
}
