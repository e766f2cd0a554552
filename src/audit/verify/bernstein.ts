// Bernstein keeps one HMAC chain across daily files, and seals them with an unsigned Merkle root.

import { createHmac, hkdfSync } from "node:crypto";
import { createReadStream, existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { gunzipSync } from "node:zlib";
import * as z from "zod";
import { sha256 } from "../../util/digest.ts";
import { plural } from "../../util/text.ts";
import { emptyChain } from "../chain.ts";
import { LogError, readLines } from "../log.ts";
import { runChecks, type Verification } from "./verification.ts";

const dailyName = /^\d{4}-\d\d-\d\d\.jsonl(\.gz)?$/;
// Keys are sorted, so all that follows `hmac` is flat: the last match is the entry's own, not one inside `details`.
const entryPattern = /^(\{.*), "hmac": "([0-9a-f]{64})"(, "prev_hmac": "([0-9a-f]{64})".*\})$/;

const Seal = z.object({
  root_hash: z.string(),
  leaf_count: z.number(),
  leaves: z.array(z.object({ file: z.string(), hash: z.string() })),
});

export function isDailyFile(path: string): boolean {
  return dailyName.test(basename(path));
}

export async function isBernsteinLog(path: string): Promise<boolean> {
  if (isDailyFile(path)) return true;
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) return false;
  for await (const line of readLines(createReadStream(path, { end: 2 ** 20 })))
    if (line.length > 0) return line.includes('"prev_hmac": ');
  return false;
}

/** A daily file is checked together with the others of its folder, since they share the chain. */
export function verifyBernstein(path: string, key: string | null): Promise<Verification> {
  const folder = dirname(path);
  const files = isDailyFile(path)
    ? [...filesIn(join(folder, "archive"), dailyName), ...filesIn(folder, dailyName)]
    : [path];
  return runChecks(files.length > 1 ? folder : path, async ({ checks, notes }) => {
    if (key === null)
      throw new LogError(
        null,
        "It is Bernstein's, and there is no key to check it with. Set BERNSTEIN_AUDIT_KEY_PATH or DIVISI_AUDIT_KEY, and give no --public-key: it is unsigned.",
      );
    const seals = filesIn(join(folder, "merkle"), /^seal-.*\.json$/).map(readSeal);
    const unseen = new Set(seals.flatMap(({ leaves }) => leaves.map(({ file, hash }) => `${file} ${hash}`)));
    const entries = await checkChain(files, key, (file, hmac) => unseen.delete(`${file} ${hmac}`));
    checks.push(
      `chain: ${entries} entries of Bernstein's in ${plural(files.length, "file")}, each with the right HMAC`,
    );

    const [lost] = unseen;
    if (lost)
      throw new LogError(
        null,
        `${lost.split(" ")[0]} lacks the entry that a seal ends with, so it was shortened or removed.`,
      );
    if (seals.length > 0) checks.push(`seal: the log holds all that ${plural(seals.length, "Merkle seal")} covered`);
    notes.push(
      seals.length > 0
        ? "Bernstein's seals are unsigned, and cover no later entry."
        : "There is no seal, so removing the last lines would go unnoticed.",
    );
  });
}

async function checkChain(
  files: string[],
  key: string,
  onEntry: (file: string, hmac: string) => void,
): Promise<number> {
  let previous = emptyChain.hmac;
  let entries = 0;
  for (const path of files) {
    const file = basename(path, ".gz");
    let line = 0;
    for await (const bytes of readLines(
      path.endsWith(".gz") ? [gunzipSync(readFileSync(path))] : createReadStream(path),
    )) {
      line += 1;
      const text = bytes.toString().trim();
      if (!text) continue;
      const [, head = "", hmac, rest = "", prev] = entryPattern.exec(text) ?? [];
      if (!hmac) throw new LogError(line, `In ${file}, it is not an entry as Bernstein writes them.`);
      if (prev !== previous)
        throw new LogError(
          line,
          `In ${file}, it does not follow the entry before, so lines were removed, added or moved.`,
        );
      const scheme = /, "scheme": ([^,]+), "timestamp"/.exec(rest)?.[1] ?? "1";
      if (!["1", "2"].includes(scheme)) throw new LogError(line, `In ${file}, its scheme ${scheme} is unknown.`);
      if (bernsteinHmac(scheme, key, previous + head + rest) !== hmac) {
        throw new LogError(line, `In ${file}, its HMAC is wrong, so it was edited or written with another key.`);
      }
      onEntry(file, hmac);
      [previous, entries] = [hmac, entries + 1];
    }
  }
  if (entries === 0) throw new LogError(1, "The log is empty.");
  return entries;
}

function bernsteinHmac(scheme: string, key: string, message: string): string {
  if (scheme === "1") return createHmac("sha256", key).update(message).digest("hex");
  const derived = Buffer.from(hkdfSync("sha256", key, "", "audit", 32));
  return createHmac("sha256", derived).update(`bernstein:audit:v2${message}`).digest("hex");
}

function readSeal(path: string): z.infer<typeof Seal> {
  try {
    const seal = Seal.parse(JSON.parse(readFileSync(path, "utf8")));
    if (seal.leaf_count === seal.leaves.length && merkleRoot(seal.leaves.map(({ hash }) => hash)) === seal.root_hash)
      return seal;
  } catch {
    // A file that does not parse counts as a damaged seal.
  }
  throw new LogError(null, `The seal ${basename(path)} is damaged: its root is not that of its leaves.`);
}

function merkleRoot(nodes: string[]): string | undefined {
  if (nodes.length <= 1) return nodes[0];
  return merkleRoot(
    nodes.flatMap((left, index) => (index % 2 ? [] : sha256(`merkle:${left}:${nodes[index + 1] ?? left}`))),
  );
}

function filesIn(folder: string, names: RegExp): string[] {
  return (existsSync(folder) ? readdirSync(folder) : [])
    .filter((name) => names.test(name))
    .sort()
    .map((name) => join(folder, name));
}
