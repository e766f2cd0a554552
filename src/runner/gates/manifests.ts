import * as z from "zod";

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

/** A repository's manifest may be missing or broken. It then reads as empty, and its own tool says what is wrong. */
export function parsePackageJson(text: string): PackageJson {
  return PackageJson.safeParse(parseJson(text)).data ?? PackageJson.parse({});
}

export function parseJson(text: string): unknown {
  return orNothing(() => JSON.parse(text.replace(/^\uFEFF/, "")));
}

export async function parseToml(text: string): Promise<unknown> {
  if (text === "") return undefined;
  const { parse } = await import("smol-toml");
  return orNothing(() => parse(text));
}

export async function parseYaml(text: string): Promise<unknown> {
  if (text === "") return undefined;
  const { parse } = await import("yaml");
  return orNothing(() => parse(text, { logLevel: "error" }));
}

export function valueAt(value: unknown, ...keys: string[]): unknown {
  return keys.reduce((inner, key) => (isTable(inner) && Object.hasOwn(inner, key) ? inner[key] : undefined), value);
}

export function keysAt(value: unknown, ...keys: string[]): string[] {
  const table = valueAt(value, ...keys);
  return isTable(table) ? Object.keys(table) : [];
}

export function stringsAt(value: unknown, ...keys: string[]): string[] {
  const list = valueAt(value, ...keys);
  return Array.isArray(list) ? list.filter((item) => typeof item === "string") : [];
}

function isTable(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null;
}

function orNothing(parse: () => unknown): unknown {
  try {
    return parse();
  } catch {
    return undefined;
  }
}
