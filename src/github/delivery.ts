// SHIM
export { readPublication as readDelivery } from "./publication.ts";
