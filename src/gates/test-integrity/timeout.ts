import { createContext, runInContext } from "node:vm";

const timeoutMs = 20_000;
const context = createContext();

/** Undefined on timeout. Agents write the text and patterns that are matched here, and a crafted text could stall the server. */
export function withTimeout<T>(work: () => T): T | undefined {
  context.work = work;
  try {
    return runInContext("work()", context, { timeout: timeoutMs });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ERR_SCRIPT_EXECUTION_TIMEOUT") return undefined;
    throw error;
  } finally {
    context.work = undefined;
  }
}
