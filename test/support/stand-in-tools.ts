import { chmodSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { scratch, writeFiles } from "./scratch.ts";

/** Shell scripts, by their paths below `root`. */
export function writeTools(root: string, tools: Record<string, string>) {
  for (const [path, script] of Object.entries(tools)) {
    writeFiles(root, { [path]: `#!/bin/sh\n${script}\n` });
    chmodSync(join(root, path), 0o755);
  }
}

const managers = ["npm", "pnpm", "yarn", "corepack", "python3", "uv", "go", "cargo", "mvn", "gradle", "ruby", "dotnet"];

/** A PATH on which package managers run these scripts, and the others fail. `asked` lists each one that was started. */
export function standInManagers(scripts: Record<string, string>) {
  const folder = scratch({ asked: "" });
  const log = join(folder, "asked");
  for (const name of managers) writeTools(folder, { [name]: `echo ${name} >>${log}\n${scripts[name] ?? "exit 1"}` });
  return { PATH: `${folder}:/usr/bin:/bin`, asked: () => readFileSync(log, "utf8").split("\n").filter(Boolean) };
}

/** The answers of tools whose default registries are under `.example`. */
export const exampleDefaults = {
  npm: "echo https://npm.example/",
  yarn: "echo https://yarn.example",
  python3: "echo https://python.example/simple; echo https://wheels.example",
  go: "case $2 in GOPROXY) echo https://go.example,direct;; *) echo sums.example;; esac",
  cargo: `echo '"source":"registry+https://forge.example/rust/index" /registry/index/cargo.example-0123456789abcdef/'`,
};
