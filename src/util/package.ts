import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";

/** Found through the package's own name, which works from `src` and from `dist` alike. */
export const packageRoot: string = dirname(createRequire(import.meta.url).resolve("divisi/package.json"));

export const programsFolder: string = join(packageRoot, "dist", "programs");

/** The built form of `<name>.program.ts`. */
export function programPath(name: string): string {
  const path = join(programsFolder, `${name}.mjs`);
  if (!existsSync(path)) throw new Error(`The program ${name} is not built. Run \`npm run build\`.`);
  return path;
}
