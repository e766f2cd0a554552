import { execFileSync } from "node:child_process";

// Tests start the built command and its bundled programs.
export default function buildFirst() {
  execFileSync(process.execPath, ["scripts/build.js"], { stdio: "inherit" });
}
