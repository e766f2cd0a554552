// SHIM
export { type LogSource, logFile, logPathsIn, storedLog } from "./log.ts";
