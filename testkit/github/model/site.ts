// SHIM
export type { LoggedRequest, Site } from "../model.ts";
