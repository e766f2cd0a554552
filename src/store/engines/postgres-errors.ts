import { messageOf, UserError } from "../../util/errors.ts";
import { formatDuration } from "../../util/text.ts";
import { codeOf, StoreUnavailable } from "./engine.ts";

// A broken connection, a shutdown or start-up, a deadlock, too many connections, a transaction left idle, a standby.
const passingStates = /^(08...|57P0[123]|40001|40P01|53300|25P03|25006)$/;
const networkCodes = /^(ECONN(REFUSED|RESET|ABORTED)|EPIPE|ETIMEDOUT|E(HOST|NET)UNREACH|ENOTFOUND|EAI_AGAIN|ENOENT)$/;
// pg gives these no code.
const clientMessages = /^Connection terminated|is not queryable|^timeout (exceeded|expired)|^Query read timeout/;
// A refused login, no such database or schema, a missing right.
const setupStates = /^(28...|3D000|3F000|42501)$/;
const setupMessages = /SASL|SSL|certificate/;

export function isPassing(error: unknown): boolean {
  const code = codeOf(error);
  return code === "" ? clientMessages.test(messageOf(error)) : passingStates.test(code) || networkCodes.test(code);
}

export function explained(error: unknown, name: string, waitMs: number): unknown {
  const options = { cause: error };
  const code = codeOf(error);
  const detail = messageOf(error) || code;
  if (isPassing(error)) {
    const cause = `The database ${name} has been out of reach for ${formatDuration(waitMs)} (${detail}).`;
    return new StoreUnavailable({ cause, remedy: "Start PostgreSQL, or correct DIVISI_DATABASE_URL." }, options);
  }
  if (/^(53...|58030)$/.test(code)) {
    const cause = `The database ${name} is short of disk or memory (${detail}).`;
    return new StoreUnavailable({ cause, remedy: "Free some there. What was stored before is intact." }, options);
  }
  if (setupStates.test(code) || setupMessages.test(detail)) {
    const cause = `The database ${name} cannot be used (${detail}).`;
    const remedy = "In DIVISI_DATABASE_URL, name a database that exists, and a user who owns it.";
    return new UserError({ cause, remedy }, options);
  }
  return error;
}

/** The address without its user, password or options. */
export function describeDatabase(url: string): string {
  const parsed = URL.canParse(url) ? new URL(url) : null;
  if (parsed && /^postgres(ql)?:$/.test(parsed.protocol)) return `${parsed.host}${parsed.pathname}`;
  throw new UserError({
    cause: "DIVISI_DATABASE_URL is not the address of a PostgreSQL database.",
    remedy: "Write it as postgres://USER:PASSWORD@HOST:5432/DATABASE, with special characters percent-encoded.",
  });
}
