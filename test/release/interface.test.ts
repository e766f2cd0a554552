import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { execute } from "../support/command.ts";
import { scratch } from "../support/scratch.ts";
import { expectStillOffered, record, recorded } from "./offers.ts";
import { divisi, releases, root } from "./releases.ts";

const read = (...path: string[]) => readFileSync(join(...path), "utf8");

test("every command takes the arguments and flags that it took", async () => {
  const home = scratch();
  async function usageOf(words: string[]): Promise<string[]> {
    const { stdout } = await divisi(home, [...words, "--help"]);
    const command = ["divisi", ...words].join(" ");
    const section = (title: string) => stdout.split(`\n${title}:\n`)[1]?.split("\n\n")[0] ?? "";
    const operands = /^Usage: (.*)/.exec(stdout)?.[1]?.match(/[<[](?!options|command)[\w-]+/g) ?? [];
    const required = operands.filter((operand) => operand.startsWith("<")).length;
    const counts = [0, 1, 2, 3].filter((count) => count >= required && count <= operands.length);
    const flags = [...section("Options").matchAll(/^ {2}(?:(-\w), )?(--[\w-]+)( <)?/gm)].flatMap(
      ([, short, long, value]) => [short, long].filter(Boolean).map((flag) => `${flag}${value ? " VALUE" : ""}`),
    );
    const below = section("Commands").match(/(?<=^ {2})(?!help\b)[\w-]+/gm) ?? [];
    return [
      ...counts.map((count) => `${command}${" ARGUMENT".repeat(count)}`),
      ...flags.map((flag) => `${command} ${flag}`),
      ...(await Promise.all(below.map((name) => usageOf([...words, name])))).flat(),
    ];
  }

  expectStillOffered("commands", await usageOf([]));
});

interface Schema {
  type?: string | string[];
  description?: string;
  default?: unknown;
  enum?: unknown[];
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  items?: Schema;
  anyOf?: Schema[];
  oneOf?: Schema[];
  required?: string[];
  minimum?: number;
}

/** What a JSON schema allows at each path, and apart from that, what it demands. */
function rulesOf(path: string, schema: Schema): { allows: string[]; demands: string[] } {
  const { type, properties = {}, additionalProperties, items, anyOf = [], oneOf = [], required = [] } = schema;
  const stated = schema.default ?? /\bDefault `?(\d+( \w+)?|[^`]+(?=`))/.exec(schema.description ?? "")?.[1];
  const inner = [
    ...[...anyOf, ...oneOf].map((choice) => rulesOf(path, choice)),
    ...Object.entries(properties).map(([key, value]) => rulesOf(`${path}.${key}`, value)),
    ...(typeof additionalProperties === "object" ? [rulesOf(`${path}.*`, additionalProperties)] : []),
    ...(items ? [rulesOf(`${path}[]`, items)] : []),
  ];
  const kinds = schema.enum ? schema.enum.map((value) => JSON.stringify(value)) : [type ?? []].flat();
  return {
    allows: [
      path,
      ...kinds.map((kind) => `${path}: ${kind}`),
      ...(stated === undefined ? [] : [`${path} defaults to ${stated}`]),
      ...inner.flatMap(({ allows }) => allows),
    ],
    demands: [
      ...required.map((key) => `${path} needs ${key}`),
      ...(schema.minimum === undefined ? [] : [`${path} needs at least ${schema.minimum}`]),
      ...inner.flatMap(({ demands }) => demands),
    ],
  };
}

test.each(["divisi", "plan", "server"])("schemas/%s.json allows what it did, with the same defaults", (name) => {
  const { allows, demands } = rulesOf("$", JSON.parse(read(root, `schemas/${name}.json`)));
  record(`settings-${name}-demands`, demands);

  expectStillOffered(`settings-${name}`, allows);
  for (const release of releases) {
    const [allowed, demanded] = [recorded(release, `settings-${name}`), recorded(release, `settings-${name}-demands`)];
    const wasThere = (demand: string) => allowed.some((line) => line.startsWith(`${demand.split(" ")[0]}: `));
    const added = demands.filter((demand) => wasThere(demand) && !demanded.includes(demand));
    expect(added, `demands that ${release} did not make`).toEqual([]);
  }
});

test("the package exports what it did, and the action takes the inputs that it did", async () => {
  const describeExports = `
    const all = await import("divisi");
    const { providers, Report } = all;
    const members = (prefix, object, names = Object.keys(object)) => names.map((name) => prefix + name + ": " + typeof object[name]);
    const report = new Report();
    console.log(JSON.stringify([
      ...members("", all),
      ...members("providers.", providers),
      ...members("new Report().", report, [...Object.keys(report), ...Object.getOwnPropertyNames(Report.prototype)]),
      ...all.allTools.map((tool) => "allTools has " + tool),
      "flag gives " + JSON.stringify([all.flag("--turns", 3), all.flag("--turns", null)]),
      "a UserError says " + new all.UserError({ cause: "Cause.", remedy: "Remedy." }).message.replace(/\\s+/g, " "),
    ]));`;
  const { stdout } = await execute(process.execPath, ["--input-type=module", "-e", describeExports], { cwd: root });

  expectStillOffered("package", [
    ...JSON.parse(stdout),
    ...Object.entries(JSON.parse(read(root, "package.json")).bin).map(([name, path]) => `bin ${name} is ${path}`),
    ...Object.keys(parse(read(root, "action.yml")).inputs).map((input) => `action input ${input}`),
  ]);
});
