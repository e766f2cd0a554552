import { createHash, randomUUID } from "node:crypto";
import { createReadStream, createWriteStream, existsSync } from "node:fs";
import { mkdir, rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import pLimit from "p-limit";
import * as z from "zod";
import { commonFolderOf } from "../git/git-folder.ts";
import type { Remote } from "../git/mirror.ts";
import { authorizationOf, isLocal } from "../git/remotes.ts";
import { messageOf } from "../util/errors.ts";
import { clip } from "../util/text.ts";
import { contentPath, type Pointer } from "./lfs.ts";

const Download = z.object({
  href: z.url({ protocol: /^https?$/ }),
  header: z.record(z.string(), z.string()).nullish(),
});
const Batch = z.object({
  objects: z.array(
    z.object({
      oid: z.string(),
      actions: z.object({ download: Download.optional() }).nullish(),
      error: z.object({ message: z.string() }).nullish(),
    }),
  ),
});

type Open = (oid: string) => Promise<AsyncIterable<Uint8Array>>;

const batchSize = 100;
const mediaType = "application/vnd.git-lfs+json";
const transfers = new Map<string, Promise<void>>();

/** Stores LFS content in the mirror, and gives the reason for each oid that it could not. It needs no git-lfs. */
export async function fetchContent(mirror: string, remote: Remote, pointers: Pointer[]): Promise<Map<string, string>> {
  // Such a host's answers could send us to any address.
  if (remote.address) throw new Error("it is kept on another host than the repository.");
  const faults = new Map<string, string>();
  const limit = pLimit(4);
  for (let start = 0; start < pointers.length; start += batchSize) {
    const batch = pointers.slice(start, start + batchSize);
    const open = isLocal(remote) ? fromFolder(remote.url) : await fromServer(remote, batch);
    await limit.map(batch, (pointer) =>
      storeOnce(mirror, pointer, open).catch((error) => faults.set(pointer.oid, messageOf(error))),
    );
  }
  return faults;
}

function fromFolder(repository: string): Open {
  return async (oid) => {
    const file = contentPath(commonFolderOf(repository), oid);
    if (!existsSync(file)) throw new Error("the repository does not hold it. Run `git lfs pull` there.");
    return createReadStream(file);
  };
}

/** The repository's own server is asked whatever `.lfsconfig` says, since the token goes with the question. */
async function fromServer({ url, token }: Remote, objects: Pointer[]): Promise<Open> {
  const answer = await request(`${url.replace(/(\.git)?\/*$/, "")}.git/info/lfs/objects/batch`, {
    method: "POST",
    redirect: "manual",
    headers: { accept: mediaType, "content-type": mediaType, ...(token && { authorization: authorizationOf(token) }) },
    body: JSON.stringify({ operation: "download", transfers: ["basic"], objects }),
  });
  const batch = Batch.safeParse(await answer.json().catch(() => null));
  if (!batch.success) throw new Error("the LFS server's answer could not be read.");
  return async (oid) => {
    const object = batch.data.objects.find((candidate) => candidate.oid === oid);
    const download = object?.actions?.download;
    if (!download) throw new Error(`the LFS server said: ${clip(object?.error?.message ?? "nothing of it", 200)}`);
    const { body } = await request(download.href, { headers: download.header ?? {} });
    if (!body) throw new Error("the LFS server sent nothing.");
    return body;
  };
}

async function request(url: string, init: RequestInit): Promise<Response> {
  const response = await fetch(url, init).catch(() => null);
  if (response?.ok) return response;
  await response?.body?.cancel();
  throw new Error(response ? `the LFS server answered ${response.status}.` : "the LFS server could not be reached.");
}

/** Worktrees that open together share a download, since LFS bandwidth is paid for. */
function storeOnce(mirror: string, pointer: Pointer, open: Open): Promise<void> {
  const target = contentPath(mirror, pointer.oid);
  const transfer = transfers.get(target) ?? store(mirror, pointer, open).finally(() => transfers.delete(target));
  transfers.set(target, transfer);
  return transfer;
}

async function store(mirror: string, { oid, size }: Pointer, open: Open): Promise<void> {
  const target = contentPath(mirror, oid);
  if (existsSync(target)) return;
  const draft = join(mirror, "objects", `tmp_${randomUUID()}`);

  async function* verified(chunks: AsyncIterable<Uint8Array>): AsyncIterable<Uint8Array> {
    const hash = createHash("sha256");
    let received = 0;
    for await (const chunk of chunks) {
      received += chunk.length;
      hash.update(chunk);
      if (received > size) break;
      yield chunk;
    }
    if (received !== size || hash.digest("hex") !== oid) throw new Error("what was sent does not match its pointer.");
  }

  try {
    await pipeline(verified(await open(oid)), createWriteStream(draft));
    await mkdir(dirname(target), { recursive: true });
    await rename(draft, target);
  } finally {
    await rm(draft, { force: true });
  }
}
