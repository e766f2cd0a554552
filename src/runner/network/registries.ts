import { dirname, join } from "node:path";
import type { OperatorSettings } from "../../config/settings.ts";
import { textOf } from "../process/host-files.ts";
import { publicRegistries } from "./public-registries.ts";

/** What the runner's package managers use, and the settings that make a launch's use the same. No credentials. */
export interface Registries {
  urls: URL[];
  env: Record<string, string>;
  /** By path within the private home. */
  homeFiles: Record<string, string>;
}

type Env = OperatorSettings["env"];

/** Reads the variables and files that the tools read, because asking each tool would delay a run by seconds. */
export async function readRegistries(env: Env, home: string): Promise<Registries> {
  const config = env.XDG_CONFIG_HOME ?? join(home, ".config");
  const all = await Promise.all([npm, yarn, pip, uv, go, cargo].map((read) => read({ env, home, config })));
  return {
    urls: all.flatMap(({ addresses }) => addresses.filter(isWebAddress).map((address) => new URL(address))),
    env: Object.assign({}, ...all.map((found) => cleaned(found.env))),
    homeFiles: Object.assign({}, ...all.map((found) => cleaned(found.homeFiles))),
  };
}

interface Runner {
  env: Env;
  home: string;
  config: string;
}

interface Found {
  addresses: (string | undefined)[];
  env?: Env;
  homeFiles?: Env;
}

function npm({ env, home, config }: Runner): Found {
  const variables = Object.fromEntries(
    Object.entries(env)
      .filter(([name]) => /^npm_config_/i.test(name))
      .map(([name, value]) => [name.slice("npm_config_".length).toLowerCase(), value]),
  );
  const files = [
    variables.globalconfig ?? join(dirname(dirname(process.execPath)), "etc/npmrc"),
    join(config, "pnpm/rc"),
    variables.userconfig ?? join(home, ".npmrc"),
  ];
  const settings = Object.entries({ ...keyValues(files), ...variables })
    .filter(([key]) => /^(?:(?:@[\w.-]+:)?registry|nodedir)$/.test(key))
    .map(([key, value = ""]) => [key, value.replace(/\$\{(\w+)\}/g, (_, name) => env[name] ?? "")] as const);
  const { registry = `https://${publicRegistries.npm}`, ...others } = Object.fromEntries(settings);
  return {
    addresses: [registry, env.COREPACK_NPM_REGISTRY, ...Object.values(others)],
    env: { COREPACK_NPM_REGISTRY: env.COREPACK_NPM_REGISTRY },
    homeFiles: { ".npmrc": settings.map(([key, value]) => `${key}=${value}\n`).join("") },
  };
}

function yarn({ env, home }: Runner): Found {
  const classic = env.YARN_REGISTRY ?? /^registry\s+"?([^"\s]+)/m.exec(textOf(join(home, ".yarnrc")))?.[1];
  const modern =
    env.YARN_NPM_REGISTRY_SERVER ??
    /^npmRegistryServer:\s*["']?([^"'\s]+)/m.exec(textOf(join(home, ".yarnrc.yml")))?.[1];
  return {
    addresses: [classic, modern ?? `https://${publicRegistries.yarn}`],
    homeFiles: {
      ".yarnrc": classic && `registry "${classic}"\n`,
      ".yarnrc.yml": modern && `npmRegistryServer: "${modern}"\n`,
    },
  };
}

function pip({ env, home, config }: Runner): Found {
  const files = ["/etc/xdg/pip/pip.conf", "/etc/pip.conf", join(home, ".pip/pip.conf"), join(config, "pip/pip.conf")];
  const settings = keyValues([...files, env.PIP_CONFIG_FILE ?? ""]);
  const index = env.PIP_INDEX_URL ?? settings["index-url"] ?? settings.index_url;
  const extra = env.PIP_EXTRA_INDEX_URL ?? settings["extra-index-url"] ?? settings.extra_index_url;
  return {
    addresses: [...pythonIndex(index), ...words(extra)],
    env: {
      PIP_INDEX_URL: index,
      PIP_EXTRA_INDEX_URL: extra,
      PIP_TRUSTED_HOST: env.PIP_TRUSTED_HOST ?? settings["trusted-host"],
    },
  };
}

async function uv({ env, config }: Runner): Promise<Found> {
  const file = (await tomlOf(join(config, "uv/uv.toml"))) ?? (await tomlOf("/etc/uv/uv.toml"));
  const indexes = [at(file, "index")].flat();
  const urlsOf = (isDefault: boolean): string[] =>
    indexes
      .filter((entry) => (at(entry, "default") === true) === isDefault)
      .flatMap((entry) => words(at(entry, "url")));
  const index = env.UV_DEFAULT_INDEX ?? env.UV_INDEX_URL ?? urlsOf(true)[0] ?? words(at(file, "index-url"))[0];
  const extra = env.UV_INDEX ?? env.UV_EXTRA_INDEX_URL ?? urlsOf(false).join(" ");
  return {
    addresses: [...(index ? pythonIndex(index) : []), ...words(extra).map((entry) => entry.replace(/^[\w-]+=/, ""))],
    env: { UV_DEFAULT_INDEX: index, UV_INDEX: extra },
  };
}

function pythonIndex(index: string = `https://${publicRegistries.pythonIndex}/simple`): string[] {
  return index.startsWith(`https://${publicRegistries.pythonIndex}/`)
    ? [index, `https://${publicRegistries.pythonFiles}`]
    : [index];
}

function go({ env, config }: Runner): Found {
  const { GOPROXY, GOSUMDB, GONOSUMDB, GOPRIVATE } = { ...keyValues([join(config, "go/env")]), ...env };
  return {
    addresses: [
      ...(GOPROXY || `https://${publicRegistries.goProxy}`).split(/[,|]/),
      GOSUMDB ? words(GOSUMDB)[1] : `https://${publicRegistries.goSums}`,
    ],
    env: { GOPROXY, GOSUMDB, GONOSUMDB, GOPRIVATE },
  };
}

async function cargo({ env, home }: Runner): Promise<Found> {
  const folder = env.CARGO_HOME ?? join(home, ".cargo");
  const file = (await tomlOf(join(folder, "config.toml"))) ?? (await tomlOf(join(folder, "config")));
  const replacement = words(at(file, "source", "crates-io", "replace-with"))[0] ?? "";
  const [mirror] = words(at(file, "source", replacement, "registry") ?? at(file, "registries", replacement, "index"));
  const named = Object.keys(at(file, "registries") ?? {}).flatMap((name) =>
    words(at(file, "registries", name, "index")).map((index) => ({ name, index })),
  );
  const tables = named.map(({ name, index }) => `[registries."${name}"]\nindex = "${index}"\n`);
  if (mirror) tables.push(`[source.crates-io]\nreplace-with = "runner"\n[source.runner]\nregistry = "${mirror}"\n`);
  const indexes = mirror
    ? [mirror]
    : [`https://${publicRegistries.cargoIndex}`, `https://${publicRegistries.cargoFiles}`];
  return {
    addresses: [...indexes, ...named.map(({ index }) => index)].map((index) => index.replace(/^sparse\+/, "")),
    homeFiles: { ".cargo/config.toml": tables.join("") },
  };
}

function isWebAddress(address: string | undefined): address is string {
  return address !== undefined && /^https?:\/\//.test(address) && URL.canParse(address);
}

/** Less the empty values, and the user name and password of every address. */
function cleaned(values: Env = {}): Record<string, string> {
  return Object.fromEntries(
    Object.entries(values).flatMap(([name, value]) => (value ? [[name, value.replace(/\/\/[^/\s]*@/g, "//")]] : [])),
  );
}

/** `key = value` lines of any section, with indented continuations. A later file wins. */
function keyValues(files: string[]): Record<string, string> {
  const lines = files.flatMap((file) => [
    ...textOf(file)
      .replace(/\r?\n[ \t]+(?=https?:)/g, " ")
      .matchAll(/^[ \t]*([^\s=#;]+)[ \t]*=[ \t]*["']?(.*?)["']?[ \t]*$/gm),
  ]);
  return Object.fromEntries(lines.map(([, key, value]) => [key, value]));
}

/** Nothing for a file that is missing or broken: its own tool will say so. */
async function tomlOf(file: string): Promise<unknown> {
  const text = textOf(file);
  return text === "" ? undefined : import("smol-toml").then(({ parse }) => parse(text)).catch(() => undefined);
}

function at(value: unknown, ...keys: string[]): unknown {
  return keys.reduce((table, key) => (table as Record<string, unknown> | undefined)?.[key], value);
}

function words(value: unknown): string[] {
  return typeof value === "string" ? (value.match(/\S+/g) ?? []) : [];
}
