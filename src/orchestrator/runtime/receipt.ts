// SHIM
export { receiptMessage } from "./runs.ts";
