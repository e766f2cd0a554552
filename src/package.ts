import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

/** This file and the bundles both lie one folder below the package's root. */
export const packageRoot: string = dirname(dirname(fileURLToPath(import.meta.url)));

export const programsFolder: string = join(packageRoot, "dist", "programs");

/** The built form of `<name>.program.ts`. */
export function programPath(name: string): string {
  const path = join(programsFolder, `${name}.mjs`);
  if (!existsSync(path)) throw new Error(`The program ${name} is not built. Run \`npm run build\`.`);
  return path;
}
