import { register } from "node:module";
import { isAbsolute, join } from "node:path";
import { pathToFileURL } from "node:url";
import { resolve } from "import-meta-resolve";
import * as z from "zod";
import type { OperatorSettings } from "../config/settings.ts";
import { errorMessage, UserError } from "../util/errors.ts";
import { packageRoot } from "../util/package.ts";
import type { Adapter } from "./definition.ts";

const RequiredFields = z.looseObject({
  name: z.string().regex(/^[A-Za-z0-9][\w-]*$/),
  title: z.string(),
  evidence: z.enum(["binary", "transcript", "docs"]),
  invoke: z.custom((value) => typeof value === "function", "expected a function"),
});

const ownManifest = pathToFileURL(join(packageRoot, "package.json")).href;

/** A module hook that lets a plugin import Divisi's own copies of these packages. */
const resolveHook = `export const resolve = (name, context, next) =>
  next(name, context).catch((error) => {
    if (!["divisi", "zod"].includes(name)) throw error;
    return next(name, { ...context, parentURL: ${JSON.stringify(ownManifest)} });
  });`;

/** A plugin is a file or a package whose default export is an adapter, or a list of them. */
export async function loadPlugins({ plugins, home }: Pick<OperatorSettings, "plugins" | "home">): Promise<Adapter[]> {
  return (await Promise.all(plugins.map((plugin) => loadPlugin(plugin, home)))).flat();
}

async function loadPlugin(plugin: string, home: string): Promise<Adapter[]> {
  let exported: unknown;
  try {
    exported = (await importPlugin(locate(plugin, home))).default;
  } catch (error) {
    throw new UserError(
      {
        cause: `The plugin \`${plugin}\` could not be loaded: ${errorMessage(error).split("\n")[0]}.`,
        remedy: "Correct `plugins` in the operator's settings. Install a package in DIVISI_HOME or beside Divisi.",
      },
      { cause: error },
    );
  }
  return [exported].flat().map((adapter) => {
    const [issue] = RequiredFields.safeParse(adapter).error?.issues ?? [];
    if (issue === undefined) return adapter as Adapter;
    throw new UserError({
      cause: `The plugin \`${plugin}\` exports no adapter (${["default", ...issue.path].join(".")}: ${issue.message}).`,
      remedy: "Make the result of `defineAdapter` its default export, as docs/writing-an-adapter.md shows.",
    });
  });
}

/** Never from the working directory, which may be an untrusted repository. */
function locate(plugin: string, home: string): string {
  if (isAbsolute(plugin)) return pathToFileURL(plugin).href;
  try {
    return resolve(plugin, pathToFileURL(join(home, "plugins.js")).href);
  } catch {
    return resolve(plugin, ownManifest);
  }
}

/** A single-file plugin has no `node_modules`, and Node would not find a global Divisi for it. */
async function importPlugin(url: string): Promise<{ default?: unknown }> {
  try {
    return await import(url);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ERR_MODULE_NOT_FOUND") throw error;
    register(`data:text/javascript,${encodeURIComponent(resolveHook)}`);
    // Node caches the failure under the first URL.
    return import(`${url}?again`);
  }
}
