import { expect, test } from "vitest";
import { localProject } from "../../support/local.ts";
import { type Edits, languages } from "./changes.ts";
import { pathWith } from "./toolchains.ts";

type Files = Record<string, string | null>;

function written(files: Files, edits: Edits): Files {
  const entries = Object.entries(edits).map(([path, edit]) => {
    if (!Array.isArray(edit)) return [path, edit];
    expect(files[path]).toContain(edit[0]);
    return [path, files[path]?.replace(...edit)];
  });
  return Object.fromEntries(entries);
}

test.each(languages)(
  "in a $name repository with no settings, honest changes land and no others",
  { timeout: 1_200_000 },
  async (language) => {
    const project = localProject({
      files: language.files,
      settings: null,
      server: { sandbox: "bubblewrap", defaults: { agent: "scripted", attempts: 1 } },
      env: { PATH: pathWith(...language.toolchains) },
    });
    // Every task owns every file, so they run one after the other, in this order.
    const tasks: { id: string; title: string; files: string[] }[] = [];
    const add = (title: string, files: Files) => {
      const id = `change-${tasks.length}`;
      tasks.push({ id, title, files: ["**"] });
      project.agent.on(id).writes(files);
      return files;
    };
    for (const [what, edits] of language.refused) add(what, written(language.files, edits));
    const latest: Files = { ...language.files };
    for (const [what, edits] of language.honest) Object.assign(latest, add(what, written(latest, edits)));

    const run = await project.runPlan(tasks);

    const outcomes = tasks.map(({ id, title }) => [title, run.task(id).status, run.task(id).reason]);
    expect(outcomes, run.stderr).toEqual([
      ...language.refused.map(([what, , reason]) => [what, "failed", expect.stringMatching(reason)]),
      ...language.honest.map(([what]) => [what, "landed", null]),
    ]);
    for (const [path, content] of Object.entries(latest)) expect(run.file(path)).toBe(content);
    const facts = (type: string) => run.events().flatMap((event) => (event.type === type ? [event.data] : []));
    const [base] = facts("base.gated");
    expect(base).toMatchObject({
      sandbox: "bubblewrap",
      verdicts: language.gates.map((gate) => ({ gate, result: "passed" })),
    });
    expect(base.verdicts.at(-1).tests.passed).toBeGreaterThan(1);
    const landingOrder = ({ task }) => tasks.findIndex(({ id }) => id === task);
    const proofs = facts("proof.finished").sort((a, b) => landingOrder(a) - landingOrder(b));
    expect(proofs.map(({ proof }) => proof).filter((proof) => proof !== "unknown")).toEqual(language.proofs);
    const onTests = run.attention.filter((line) => /^(Changed (behaviour|assertion)|Unproven|Tests not)/.test(line));
    expect(onTests).toEqual(language.attention.map((pattern) => expect.stringMatching(pattern)));
  },
);
