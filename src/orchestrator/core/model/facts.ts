// SHIM
export { Change } from "./events.ts";
