import type { DialectAdapter, QueryCompiler, RawBuilder } from "kysely";
import { UserError } from "../../util/errors.ts";
import type { WriteOptions } from "../queue.ts";

/** All that differs between SQLite and PostgreSQL. */
export interface Engine {
  kind: "sqlite" | "postgres";
  /** Names the store in messages. It holds no password. */
  name: string;
  adapter: DialectAdapter;
  compiler: QueryCompiler;
  /** Milliseconds since 1970, by a clock that all who share the store agree on. */
  now(): RawBuilder<number>;
  read: Execute;
  transaction<Result>(work: (execute: Execute) => Promise<Result>, options?: WriteOptions): Promise<Result>;
  close(): Promise<void>;
}

export type Execute = (sql: string, parameters: readonly unknown[]) => Promise<Rows>;

export interface Rows {
  rows: Record<string, unknown>[];
  changed: number;
}

/** The store is locked, full or out of reach. It is a fault of the infrastructure, and worth another try. */
export class StoreUnavailable extends UserError {
  override readonly name: string = "StoreUnavailable";
}

export function codeOf(error: unknown): string {
  return error instanceof Error && "code" in error ? String(error.code) : "";
}
