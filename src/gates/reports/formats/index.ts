import type { GateReport } from "../../../orchestrator/core/model/gate.ts";
import { cargo } from "./cargo.ts";
import type { ReportFormat } from "./format.ts";
import { goJson } from "./go-json.ts";
import { jestJson } from "./jest-json.ts";
import { junit } from "./junit.ts";
import { tap } from "./tap.ts";
import { trx } from "./trx.ts";
import { unittest } from "./unittest.ts";

export const formats: Record<Exclude<GateReport["format"], "captured">, ReportFormat> = {
  junit,
  "jest-json": jestJson,
  "go-json": goJson,
  tap,
  cargo,
  unittest,
  trx,
};
