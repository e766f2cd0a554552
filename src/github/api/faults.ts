// SHIM
export { type Diagnosis, diagnose, persist, rethrowForDriver, retryDelayMs, unlessRefused } from "./errors.ts";
