import { existsSync, readdirSync } from "node:fs";
import { tmpdir } from "node:os";
import { describe, expect, test } from "vitest";
import { scratch } from "../support/scratch.ts";
import { divisi, fixtureJson, fixturePath, fixtureText, keyFiles, parseLines, releases } from "./releases.ts";

describe.each(releases)("the logs of release %s", (release) => {
  const folder = fixturePath(release, "logs");
  const names = readdirSync(folder).filter((name) => !name.endsWith(".intoto.jsonl"));
  const isSigned = (log: string) => existsSync(log.replace(/\.jsonl$/, ".intoto.jsonl"));
  const entriesOf = (name: string) => parseLines(fixtureText(release, `logs/${name}`));

  test("verify with the release's keys", async () => {
    const { stdout, stderr, status } = await divisi(scratch(keyFiles(release)), ["audit", "verify", "--json", folder]);

    expect({ status, stderr }).toEqual({ status: 0, stderr: "" });
    expect(JSON.parse(stdout).logs).toHaveLength(names.length);
  });

  test("verify with the public key alone, if they were signed", async () => {
    const { stdout: publicKey } = await divisi(scratch(keyFiles(release)), ["audit", "key"]);
    const args = ["audit", "verify", "--json", "--public-key", "divisi.pem", folder];
    const { logs } = JSON.parse((await divisi(scratch({ "divisi.pem": publicKey }), args)).stdout);

    expect(logs).toHaveLength(names.length);
    for (const { log, ok } of logs) expect(ok, log).toBe(isSigned(log));
  });

  test.concurrent.for(names)("%s replays", async (name, { expect }) => {
    const entries = entriesOf(name);
    const { stdout, stderr } = await divisi(tmpdir(), ["audit", "replay", "--json", `${folder}/${name}`]);

    const replayed = JSON.parse(stdout);
    expect(replayed, stdout + stderr).toMatchObject({ ok: true, run: entries[0].run, rules: entries[0].data.rules });
    expect(replayed.facts + replayed.decisions).toBe(entries.length);
  });

  test("hold every event type, origin, command, failure kind, routing rule and outcome of that release", () => {
    const entries = names.flatMap(entriesOf);
    const dataOf = (wanted: string) => entries.filter(({ type }) => type === wanted).map(({ data }) => data);
    const tasks = [...dataOf("task.added"), ...dataOf("run.requested").flatMap(({ plan }) => plan?.tasks ?? [])];
    const found: Record<string, string[]> = {
      types: entries.map(({ type }) => type),
      origins: tasks.flatMap(({ origin }) => origin?.kind ?? []),
      commands: dataOf("run.requested").map(({ command }) => command),
      forges: dataOf("run.requested").map(({ forge }) => forge),
      failureKinds: dataOf("attempt.failed").map(({ failure }) => failure.kind),
      routingRules: entries.flatMap(({ data }) => data.route?.rule ?? []),
      runOutcomes: dataOf("run.ended").map(({ status }) => status),
      taskOutcomes: [...dataOf("task.ended").map(({ status }) => status), ...dataOf("task.landed").map(() => "landed")],
    };

    for (const [what, all] of Object.entries<string[]>(fixtureJson(release, "events.json"))) {
      expect(new Set(found[what]), what).toEqual(new Set(all));
    }
  });
});
