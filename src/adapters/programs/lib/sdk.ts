import { createRequire } from "node:module";
import { join } from "node:path";
import type { SdkOptions } from "../../families/sdk.ts";

/** The operator's own copy of a package. `Sdk` describes the part of it that we use. */
export function loadSdk<Sdk>(name: string, { folder }: SdkOptions): Sdk {
  return createRequire(join(String(folder), "package.json"))(name);
}
