import type { LockFiles } from "./model/policy.ts";

/** Add to this freely. Each new run records a copy in its policy, and the rules read only the copy. */
export const lockFiles: LockFiles = {
  "package.json": ["package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb"],
  "pyproject.toml": ["uv.lock", "poetry.lock", "pdm.lock"],
  Pipfile: ["Pipfile.lock"],
  "Cargo.toml": ["Cargo.lock"],
  "go.mod": ["go.sum"],
  Gemfile: ["Gemfile.lock"],
  "build.gradle": ["gradle.lockfile"],
  "build.gradle.kts": ["gradle.lockfile"],
  "composer.json": ["composer.lock"],
};
