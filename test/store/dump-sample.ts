// Makes one small run with the built server, and prints its store as SQL, to keep as the sample of today's format:
//   npm run build && npx tsx test/store/dump-sample.ts > test/store/fixtures/format-N.sql
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import Sqlite from "libsql";
import { untilIdle } from "../../testkit/idle.ts";
import { createCluster } from "../support/cluster.ts";

const folder = mkdtempSync(join(tmpdir(), "divisi-sample-"));
const home = await homeWithOneRun();
const file = new Sqlite(join(home, "store.db"));
const column = (sql: string) => file.prepare(sql).pluck().all([]) as string[];

const own = "from sqlite_schema where name not like 'sqlite_%' order by rowid";
for (const definition of column(`select sql ${own}`)) console.log(`${definition};`);
for (const table of column("select name from sqlite_schema where type = 'table' and name != 'sqlite_sequence'")) {
  const values = column(`select name from pragma_table_info('${table}')`).map((name) => `quote("${name}")`);
  for (const row of column(`select ${values.join(" || ', ' || ")} from ${table}`)) {
    console.log(`INSERT INTO ${table} VALUES (${row});`);
  }
}
rmSync(folder, { recursive: true });

async function homeWithOneRun() {
  const greeter = { adapter: "generic", command: "sh", args: ["-c", "echo Hello | tee greeting.txt"] };
  await using cluster = await createCluster({
    folder,
    databaseUrl: null,
    settings: { defaults: { agent: "greeter", gates: { test: "true" } }, agents: { greeter } },
    // The key with which formats.test.ts verifies the log.
    env: { DIVISI_AUDIT_KEY: "the key of the samples" },
  });
  const { maintainer } = await cluster.standIn.addRepository();
  await cluster.start();
  const body = "```divisi-plan\ntasks: [{ id: greet, title: Add a greeting, files: [greeting.txt] }]\n```";
  await maintainer.labels(await maintainer.opensIssue("Greet new users", { body }));
  await untilIdle(cluster.standIn, cluster.store);
  await cluster.server.stop("SIGTERM");
  return cluster.server.home;
}
