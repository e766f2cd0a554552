// Prints a SQLite store as SQL, to keep as the sample of its format. Use a home with at least one finished run:
//   npx tsx test/store/dump-sample.ts "$DIVISI_HOME" > test/store/fixtures/format-N.sql
import { statSync } from "node:fs";
import { join } from "node:path";
import Sqlite from "libsql";

const path = join(process.argv[2] ?? "", "store.db");
statSync(path);
const file = new Sqlite(path);
const column = (sql: string) => file.prepare(sql).pluck().all([]) as string[];

const own = "from sqlite_schema where name not like 'sqlite_%' order by rowid";
for (const definition of column(`select sql ${own}`)) console.log(`${definition};`);
for (const table of column("select name from sqlite_schema where type = 'table' and name != 'sqlite_sequence'")) {
  const values = column(`select name from pragma_table_info('${table}')`).map((name) => `quote("${name}")`);
  for (const row of column(`select ${values.join(" || ', ' || ")} from ${table}`)) {
    console.log(`INSERT INTO ${table} VALUES (${row});`);
  }
}
