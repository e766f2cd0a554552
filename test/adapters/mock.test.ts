import { expect, test } from "vitest";
import { openHarness } from "../../src/conformance/harness.ts";

const env = { PATH: process.env.PATH };

test("the mock agent carries out the plan that it makes", async () => {
  await using harness = await openHarness({ env });

  const planned = await harness.run("mock", { task: null });
  const [task] = JSON.parse(planned.result.answer).tasks;
  const worked = await harness.run("mock", { task: { ...task, number: 1 } });

  expect(planned.changed).toEqual({});
  expect(Object.keys(worked.changed)).toEqual(task.files);
});

test("it writes a file that the task owns, whatever form the entry has", async () => {
  await using harness = await openHarness({ env, files: { "src/a.js": "a();\n", "app/[id].js": "" } });
  const written = {
    src: "src/mock-t.txt",
    "src/a.js": "src/a.js",
    "app/[id].js": "app/[id].js",
    "docs/**": "docs/mock-t.txt",
    "test/**/*.{js,ts}": "test/mock-t.js",
  };
  for (const [entry, path] of Object.entries(written)) {
    const { changed } = await harness.run("mock", { task: { id: "t", title: "T", files: [entry], number: 1 } });
    expect(Object.keys(changed)).toEqual([path]);
  }
});
