// SHIM
export { type Issue, isPull } from "../model.ts";
