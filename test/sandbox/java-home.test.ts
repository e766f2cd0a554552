import { chmodSync, realpathSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { findToolchains } from "../../src/sandbox/toolchains.ts";
import { scratch } from "../support/scratch.ts";

test("JAVA_HOME is the runner's, or else the JDK on PATH, but never a shim's folder", () => {
  const root = realpathSync(
    scratch({ "jdk/bin/java": "", "jdk/release": "", "links/.keep": "", "env/shims/java": "" }),
  );
  for (const java of ["jdk/bin/java", "env/shims/java"]) chmodSync(join(root, java), 0o755);
  symlinkSync(join(root, "jdk/bin/java"), join(root, "links/java"));
  const javaHome = (folder: string, more = {}) =>
    findToolchains({ PATH: join(root, folder), ...more }, scratch(), []).env.JAVA_HOME;

  expect(javaHome("links")).toBe(join(root, "jdk"));
  expect(javaHome("links", { JAVA_HOME: "/opt/other" })).toBe("/opt/other");
  expect(javaHome("env/shims")).toBeUndefined();
});
