import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { existingKeys, parsePublicKeys } from "../../audit/keys.ts";
import type { Trust } from "../../audit/verify/log.ts";
import { UserError } from "../../util/errors.ts";
import { home, isFolder } from "./sources.ts";

/** Someone who brings a public key is checking another's logs, so this home's keys stay out of it. */
export function trustOf(files: string[]): Trust {
  const given = process.env.DIVISI_AUDIT_KEY || null;
  if (files.length > 0) return { hmacKey: given, publicKeys: files.flatMap(readPublicKeys), signature: "required" };
  const { hmac, publicKeys } = existingKeys(home());
  return { hmacKey: given ?? hmac, publicKeys, signature: given || publicKeys.length === 0 ? "optional" : "expected" };
}

function readPublicKeys(file: string): Trust["publicKeys"] {
  if (!existsSync(file) || isFolder(file))
    throw new UserError({ cause: `There is no file ${file}.`, remedy: "Correct --public-key." });
  return parsePublicKeys(file, readFileSync(file, "utf8"));
}

/** Bernstein signs nothing, so its logs can never meet a demand for a signature. */
export function bernsteinKey({ signature }: Trust): string | null {
  if (signature === "required") return null;
  const { BERNSTEIN_AUDIT_KEY_PATH: named, DIVISI_AUDIT_KEY: given, XDG_STATE_HOME: state } = process.env;
  const path = named || join(state || join(homedir(), ".local", "state"), "bernstein", "audit.key");
  const stored = existsSync(path) ? readFileSync(path, "utf8") : undefined;
  return (named ? stored : given || stored)?.trim() || null;
}
