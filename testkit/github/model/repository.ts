// SHIM
export type { Rule } from "../model.ts";
