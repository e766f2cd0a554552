import { createRequire } from "node:module";
import { isAbsolute, join } from "node:path";
import { pathToFileURL } from "node:url";
import * as z from "zod";
import type { OperatorSettings } from "../config/settings.ts";
import { messageOf, UserError } from "../errors.ts";
import type { Adapter } from "./definition.ts";

const Essentials = z.looseObject({
  name: z.string().regex(/^[A-Za-z0-9][\w-]*$/),
  title: z.string(),
  evidence: z.enum(["binary", "transcript", "docs"]),
  invoke: z.custom((value) => typeof value === "function", "expected a function"),
});

/** A plugin is a file or a package whose default export is an adapter, or a list of them. */
export async function loadPlugins({ plugins, home }: Pick<OperatorSettings, "plugins" | "home">): Promise<Adapter[]> {
  return (await Promise.all(plugins.map((plugin) => loadPlugin(plugin, home)))).flat();
}

async function loadPlugin(plugin: string, home: string): Promise<Adapter[]> {
  let exported: unknown;
  try {
    exported = (await import(locate(plugin, home))).default;
  } catch (error) {
    throw new UserError(
      {
        cause: `The plugin \`${plugin}\` could not be loaded: ${messageOf(error).split("\n")[0]}.`,
        remedy: "Correct `plugins` in the operator's settings. Install a package in DIVISI_HOME or beside Divisi.",
      },
      { cause: error },
    );
  }
  return [exported].flat().map((adapter) => {
    const [issue] = Essentials.safeParse(adapter).error?.issues ?? [];
    if (issue === undefined) return adapter as Adapter;
    throw new UserError({
      cause: `The plugin \`${plugin}\` exports no adapter (${["default", ...issue.path].join(".")}: ${issue.message}).`,
      remedy: "Make the result of `defineAdapter` its default export, as docs/writing-an-adapter.md shows.",
    });
  });
}

/** Never from the working directory, which may be a stranger's repository. */
function locate(plugin: string, home: string): string {
  if (isAbsolute(plugin)) return pathToFileURL(plugin).href;
  try {
    return pathToFileURL(createRequire(join(home, "plugins.js")).resolve(plugin)).href;
  } catch {
    return plugin;
  }
}
