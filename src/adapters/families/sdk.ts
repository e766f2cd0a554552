import { existsSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import * as z from "zod";
import type { Adapter } from "../definition.ts";
import { invokeProgram, programEvents } from "./program.ts";

export interface SdkOptions {
  /** Where the operator ran `npm install`. */
  folder?: string;
}

export const sdkOptions: z.ZodObject<{ folder: z.ZodOptional<z.ZodString> }, z.core.$strict> = z.strictObject({
  folder: z.string().refine(isAbsolute, "expected an absolute path").optional(),
});

/** A bundled program that wraps a package that the operator installs. */
export function sdkProgram(
  program: string,
  sdk: string,
): Pick<Adapter<SdkOptions>, "obstacle" | "invoke" | "readLine"> {
  return {
    obstacle({ name, options: { folder } }) {
      if (folder !== undefined && existsSync(join(folder, "node_modules", sdk))) return null;
      return `Its SDK is not installed. Run \`npm i ${sdk} zod\` in a folder, and name it in \`agents.${name}.options.folder\`.`;
    },
    invoke: (call) => ({
      ...invokeProgram(program, call, call.options),
      mounts: [join(String(call.options.folder), "node_modules")],
    }),
    readLine: programEvents,
  };
}
