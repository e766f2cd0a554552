// SHIM
export { lacksPermission, statusOf, unlessMissing } from "./errors.ts";
