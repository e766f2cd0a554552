// SHIM
export { InvalidFile } from "./errors.ts";
