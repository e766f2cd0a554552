// SHIM
export { setupFor } from "./detect/detect.ts";
