// SHIM
export { checkChange as inspectChange } from "./check.ts";
