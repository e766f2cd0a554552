// SHIM
export type { GateContext } from "./run/gate.ts";
