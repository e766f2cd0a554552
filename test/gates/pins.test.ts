import { expect, test } from "vitest";
import { readPinFiles, readPins } from "../../src/gates/detect/pins.ts";

function treeOf(files: Record<string, string | Buffer>) {
  return { paths: async () => Object.keys(files), read: async (path: string) => Buffer.from(files[path]) };
}

async function pinsOf(files: Record<string, string | Buffer>, folders?: string[]) {
  const pins = await readPins(treeOf(files), folders);
  return pins.map(({ tool, version, alternatives = [] }) => `${tool} ${[version, ...alternatives].join(" or ")}`);
}

const sdk = (more: string) => `{\n// The SDK\n"sdk": { "version": "8.0.204"${more} } /* end */\n}`;

test.for([
  [".nvmrc", "# Ours\nv20.11.0 # LTS\nfoo=bar\n", ["node v20.11.0"]],
  [".nvmrc", "\n", []],
  [".node-version", "lts/*  \n", ["node lts/*"]],
  [".python-version", "3.10\n3.12.1\n", ["python 3.10 or 3.12.1"]],
  [".ruby-version", "ruby-3.2.2\n", ["ruby ruby-3.2.2"]],
  [".java-version", "1.8\n", ["java 1.8"]],
  [".go-version", "1.22.3\n", ["go 1.22.3"]],
  [".sdkmanrc", "# sdk env\njava=17.0.9-tem\nmaven = 3.9.6\n", ["java 17.0.9-tem", "maven 3.9.6"]],
  [".tool-versions", "nodejs 22.1.0 20.1.0 # both\n\njq\t1.7\nruby\n", ["nodejs 22.1.0 or 20.1.0", "jq 1.7"]],
  [
    ".config/mise.toml",
    '[tools]\nnode = 22\npython = ["3.10", "3.11"]\ngo = { version = "1.22" }\n[env]\nA = "1"\n',
    ["node 22", "python 3.10 or 3.11", "go 1.22"],
  ],
  ["rust-toolchain", "nightly-2025-06-01\n", ["rust nightly-2025-06-01"]],
  ["rust-toolchain", '[toolchain]\nchannel = "1.80"\n', ["rust 1.80"]],
  ["rust-toolchain.toml", '[toolchain]\ncomponents = ["clippy"]\n', []],
  ["global.json", sdk(""), ["dotnet 8.0.204 or >=8.0.204 <8.0.300"]],
  ["global.json", sdk(', "rollForward": "latestFeature"'), ["dotnet 8.0.204 or ~8.0.204"]],
  ["global.json", sdk(', "rollForward": "disable"'), ["dotnet 8.0.204"]],
  ["go.mod", "module a\n\ngo 1.21\n\ntoolchain go1.22.3 // ours\n", ["go 1.22.3"]],
  ["go.mod", "module a\n\ngo 1.21\n", []],
  ["package.json", '{\n"packageManager": "pnpm@9.1.0+sha512.abc",\n"engines": { "node": ">=18" } }', ["pnpm 9.1.0"]],
  ["package.json", '{ "volta": { "node": "20.11.0", "yarn": "1.22.19" } }', ["node 20.11.0", "yarn 1.22.19"]],
  [
    "package.json",
    `{ "devEngines": { "runtime": [{ "name": "node", "version": "^22" }, { "name": "bun", "version": "1" }],
      "packageManager": { "name": "npm", "version": ">=10" } } }`,
    ["node ^22", "npm >=10"],
  ],
] as const)("%s holding %j, however it is saved", async ([name, text, expected]) => {
  const windows = `\uFEFF${text.replaceAll("\n", "\r\n")}`;
  for (const content of [text, windows, Buffer.from(windows, "utf16le")]) {
    expect(await pinsOf({ [name]: content })).toEqual(expected);
  }
});

test("a pin file may be a symlink to another", async () => {
  expect(await pinsOf({ ".nvmrc": "ci/node", "ci/node": "22\n" })).toEqual(["node 22"]);
});

test("the root's pins come before those of its projects, and other folders have none", async () => {
  const files = { "web/.nvmrc": "20", ".node-version": "22", "examples/.python-version": "3.8" };
  expect(await pinsOf(files, ["web/"])).toEqual(["node 22", "node 20"]);
});

test("the `go` line and `requires-python` are floors", async () => {
  const files = {
    "go.mod": "module a\r\ngo 1.24.2\r\n",
    "py/pyproject.toml": '[project]\nrequires-python = "<4, >= 3.13"',
  };
  expect((await readPinFiles(treeOf(files), ["py/"])).pins).toEqual([
    { tool: "go", version: ">=1.24.2", source: "go.mod", isFloor: true },
    { tool: "python", version: ">=3.13", source: "py/pyproject.toml", project: "py/", isFloor: true },
  ]);
});

test("a pin file that cannot be parsed is named, and an empty one is not", async () => {
  const broken = {
    "mise.toml": "[tools",
    "rust-toolchain.toml": "[toolchain",
    "global.json": "{",
    "package.json": "{",
  };
  const found = await readPinFiles(treeOf({ ...broken, ".mise.toml": "", ".nvmrc": "" }));
  expect(found).toEqual({ pins: [], broken: Object.keys(broken) });
});
