import * as z from "zod";
import { parseJson } from "../util/documents.ts";

const Strings = z.record(z.string(), z.string().catch("")).catch({});

const PackageJson = z
  .object({
    packageManager: z.string().catch(""),
    scripts: Strings,
    dependencies: Strings,
    devDependencies: Strings,
    optionalDependencies: Strings,
    dependenciesMeta: z.unknown().optional(),
    workspaces: z
      .union([z.array(z.string()), z.object({ packages: z.array(z.string()) }).transform(({ packages }) => packages)])
      .catch([]),
  })
  .transform(({ dependencies, devDependencies, optionalDependencies, dependenciesMeta, ...rest }) => ({
    ...rest,
    dependencies: { ...devDependencies, ...optionalDependencies, ...dependencies },
    /** pnpm copies an injected workspace instead of linking it. */
    injects: JSON.stringify(dependenciesMeta ?? "").includes('"injected":true'),
  }));
export type PackageJson = z.infer<typeof PackageJson>;

/** The scripts that a package manager runs as it installs. */
export const installScriptName = /^(?:(?:pre|post)?(?:install|prepare)|prepublish)$/;

/** One that is missing or broken reads as empty. */
export function parsePackageJson(text: string): PackageJson {
  return PackageJson.safeParse(parseJson(text)).data ?? PackageJson.parse({});
}
