import { join } from "node:path";
import { expect, test } from "vitest";
import { packageRoot } from "../../src/util/package.ts";
import { startProgram } from "../support/command.ts";
import { scratch } from "../support/scratch.ts";

test("only an agent from the registry can be launched: a name or a look-alike is a type error", async () => {
  const source = `import type { Agent } from "${packageRoot}/src/adapters/agent.ts";
    import type { Assignment, RunAgent } from "${packageRoot}/src/runner/agent/assignment.ts";
    declare const run: RunAgent, assignment: Assignment, agent: Agent, lookAlike: Omit<Agent, symbol>;
    run(agent, assignment);
    run("claude", assignment);
    run(lookAlike, assignment);`;
  const compilerOptions = { rootDir: "/", typeRoots: [join(packageRoot, "node_modules/@types")] };
  const config = { extends: join(packageRoot, "tsconfig.json"), compilerOptions, include: ["launch.mts"] };
  const cwd = scratch({ "launch.mts": source, "tsconfig.json": JSON.stringify(config) });

  const { stdout } = await startProgram(join(packageRoot, "node_modules/.bin/tsc"), [], { cwd }).ended;

  expect(stdout.match(/^\S+\(\d+(?=,\d+\): error)/gm), stdout).toEqual(["launch.mts(5", "launch.mts(6"]);
});
