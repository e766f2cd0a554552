import { describe, onTestFinished, test } from "vitest";
import { releases } from "../release/releases.ts";
import { expectToFinishRuns } from "../release/upgrade.ts";
import { startPostgres } from "../support/postgres.ts";

describe.each(releases)("the runs that release %s left in flight end, with nothing lost or done twice", (release) => {
  test("on SQLite", () => expectToFinishRuns(release, null));

  test("on PostgreSQL", async () => {
    const postgres = await startPostgres();
    onTestFinished(() => postgres[Symbol.asyncDispose]());
    await expectToFinishRuns(release, await postgres.freshDatabase());
  });
});
