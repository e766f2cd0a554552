import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { chain, emptyChain } from "../../src/audit/chain.ts";
import { type LocalOptions, localProject } from "../support/local.ts";

/** A project whose checkout is on the branch of a real run, with the server's public key at hand. */
export async function projectWithReceipt(options: LocalOptions = {}) {
  const project = localProject({ settings: { model: "small", gates: { test: "! grep -s wrong a.txt" } }, ...options });
  project.agent.on("a").writes({ "a.txt": "wrong" }).writes({ "a.txt": "é\n" });
  const run = await project.runPlan([{ id: "a", title: "Add a — ünïcode", files: ["a.txt"] }]);
  project.git("checkout", "-q", run.branch);

  const publicKey = join(project.folder, "divisi.pem");
  writeFileSync(publicKey, (await project.divisi("audit", "key")).stdout);
  const logPath = join(project.root, run.auditLog);
  const envelopePath = logPath.replace(".jsonl", ".intoto.jsonl");
  const hmacKey = readFileSync(join(project.home, "keys/audit.key"), "utf8");
  const rechained = (events) =>
    chain(hmacKey, run.run, emptyChain, events)
      .map((entry) => `${JSON.stringify(entry)}\n`)
      .join("");
  return { project, run, publicKey, logPath, envelopePath, hmacKey, rechained, log: readFileSync(logPath, "utf8") };
}
