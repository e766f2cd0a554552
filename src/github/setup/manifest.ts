import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import * as z from "zod";
import { packageRoot } from "../../util/package.ts";

export const webhookPath = "/api/github/webhooks";

/** The package's `app.yml`: what the App asks of GitHub. */
export function readAppManifest(): AppManifest {
  return appManifest.parse(parse(readFileSync(join(packageRoot, "app.yml"), "utf8")));
}

export const appManifest = z.object({
  name: z.string(),
  description: z.string(),
  public: z.boolean(),
  default_permissions: z.record(z.string(), z.enum(["read", "write"])),
  default_events: z.array(z.string()),
});

export type AppManifest = z.infer<typeof appManifest>;
