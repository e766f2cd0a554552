import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

/** This file lies two folders below the root, and so does its built form in `dist/chunks`. */
export const packageRoot: string = resolve(fileURLToPath(import.meta.url), "../../..");

export const programsFolder: string = join(packageRoot, "dist", "programs");

/** The built form of `<name>.program.ts`. */
export function programPath(name: string): string {
  const path = join(programsFolder, `${name}.mjs`);
  if (!existsSync(path)) throw new Error(`The program ${name} is not built. Run \`npm run build\`.`);
  return path;
}
