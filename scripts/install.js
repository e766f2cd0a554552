// Lets `npm test` and `npm run demo` work straight after a clone or a pull.
import { execSync } from "node:child_process";
import { statSync } from "node:fs";

const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

if (changedAt("node_modules/.package-lock.json") < changedAt("package-lock.json")) {
  execSync("npm ci --include=dev --ignore-scripts", { stdio: "inherit" });
}
