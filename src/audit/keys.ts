import { createPrivateKey, createPublicKey, generateKeyPairSync, type KeyObject, randomBytes } from "node:crypto";
import { existsSync, linkSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { sha256 } from "../digest.ts";

export interface AuditKeys {
  hmac: string;
  /** Read at each use, so that a rotation reaches a running server. */
  signing(): KeyObject;
}

/** The keys that write logs, made on first use. */
export function loadAuditKeys(home: string, givenHmacKey: string | undefined): AuditKeys {
  const folder = join(home, "keys");
  const newSigningKey = (): string =>
    generateKeyPairSync("ed25519").privateKey.export({ type: "pkcs8", format: "pem" }).toString();
  return {
    hmac: givenHmacKey || readOrMake(join(folder, "audit.key"), () => randomBytes(32).toString("hex")).trim(),
    signing: () => createPrivateKey(readOrMake(join(folder, "signing.pem"), newSigningKey)),
  };
}

export function keyId(key: KeyObject): string {
  const publicKey = key.type === "private" ? createPublicKey(key) : key;
  return sha256(publicKey.export({ type: "spki", format: "der" })).slice(0, 16);
}

/** Linking fails when the file exists, so processes that start together agree on one whole key. */
function readOrMake(path: string, make: () => string): string {
  if (!existsSync(path)) {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    const draft = `${path}.${randomBytes(6).toString("hex")}`;
    writeFileSync(draft, make(), { mode: 0o600, flush: true });
    try {
      linkSync(draft, path);
    } catch (error) {
      if (!existsSync(path)) throw error;
    } finally {
      rmSync(draft);
    }
  }
  return readFileSync(path, "utf8");
}
