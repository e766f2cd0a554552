import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { predicateType } from "../../src/audit/attestation.ts";
import { projectWithReceipt } from "../audit/receipt.ts";
import { installedTool } from "../support/tools.ts";

test("cosign accepts a real run's envelope, and refuses it for an altered log", async () => {
  const { project, publicKey, logPath, envelopePath, log } = await projectWithReceipt();
  const args = [
    "--key",
    publicKey,
    "--signature",
    envelopePath,
    "--type",
    predicateType,
    "--insecure-ignore-tlog",
    logPath,
  ];
  const cosign = () =>
    spawnSync(installedTool("cosign/bin/cosign"), ["verify-blob-attestation", ...args], {
      env: project.env,
      encoding: "utf8",
    });

  expect(cosign()).toMatchObject({ status: 0, stderr: expect.stringContaining("Verified OK") });
  writeFileSync(logPath, log.replace('"failed"', '"passed"'));
  expect(cosign()).toMatchObject({ status: 1, stderr: expect.stringMatching(/digest/) });
});
