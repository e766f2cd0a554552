// SHIM
export { Deferred, exhaustedForMs, rateLimitWaitMs } from "./errors.ts";
