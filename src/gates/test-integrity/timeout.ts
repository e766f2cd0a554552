import { createContext, runInContext } from "node:vm";

const limitMs = 20_000;
const context = createContext();

/** Undefined when it takes too long. Agents write what is matched here, and a crafted text could stall the server. */
export function withinTime<T>(work: () => T): T | undefined {
  context.work = work;
  try {
    return runInContext("work()", context, { timeout: limitMs });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ERR_SCRIPT_EXECUTION_TIMEOUT") return undefined;
    throw error;
  } finally {
    context.work = undefined;
  }
}
