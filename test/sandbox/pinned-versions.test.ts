import { expect, test } from "vitest";
import { parseVersions, satisfies, toInstall } from "../../src/sandbox/pinned/versions.ts";

test.for([
  ["node", "v20.11.0", "20.11.0", "20.11.1"],
  ["node", "2", "2.5.0", "20.11.0"],
  ["node", "20.x", "20.11.0", "22.0.0"],
  ["node", "^20.11 || >=22", "24.1.0", "21.0.0"],
  ["node", "lts/iron", "20.11.0", "22.0.0"],
  ["node", "lts/Jod", "22.1.0", "20.11.0"],
  ["node", "lts/*", "24.1.0", "23.0.0"],
  ["python", "3.1", "3.1.5", "3.10.13"],
  ["python", "3.10", "3.10.13", "3.1.5"],
  ["python", "3.12.x", "3.12.1", "3.13.0"],
  ["python", "cpython@3.12", "3.12.1", "3.13.0"],
  ["python", "3.14-dev", "3.14.0rc1", "3.13.0"],
  ["python", "prefix:3.12", "3.12.1", "3.13.0"],
  ["ruby", "ruby-3.2.2", "3.2.2", "3.2.3"],
  ["ruby", "2.0.0-p648", "2.0.0", "2.1.0"],
  ["go", "1.20", "1.20", "1.21.0"],
  ["go", "go1.22.3", "1.22.3", "1.22.4"],
  ["java", "temurin-17.0.9+9", "17.0.9", "17.0.15"],
  ["java", "17.0.9-tem", "17.0.9", "21.0.9"],
  ["java", "openjdk64-11.0.2", "11.0.2", "17.0.2"],
  ["java", "corretto-8.392.08.1", "8.0.392", "11.0.2"],
  ["java", "1.8", "8.0.392", "18.0.1"],
  ["java", "1.8.0_392", "8.0.392", "8.0.402"],
  ["java", "17", "17.0.9.1", "21"],
  ["rust", "stable", "1.95.0", "1.97.0-nightly"],
  ["rust", "nightly", "1.97.0-nightly", "1.95.0"],
  ["rust", "beta", "1.96.0-beta.3", "1.97.0-nightly"],
  ["rust", "1.97", "1.97.1", "1.97.0-nightly"],
  ["pnpm", "10.0.0-rc.1", "10.0.0-rc.1", "10.0.0"],
])("%s %s takes %s and not %s", ([tool, pin, good, bad]) => {
  expect([good, bad].map((version) => satisfies(tool, pin, { version }))).toEqual([true, false]);
});

test.for([
  ["rust", "nightly-2025-06-01", "1.89.0-nightly", "nightly-2025-06-01-x86_64-unknown-linux-gnu", true],
  ["rust", "nightly-2025-06-01", "1.97.0-nightly", "nightly-x86_64-unknown-linux-gnu", false],
  ["python", "pypy-3.10", "3.10.13", "pypy3.10-7.3.15", true],
  ["python", "3.10", "3.10.13", "pypy3.10-7.3.15", false],
  ["python", "3.13", "3.13.0", "3.13.0t", false],
  ["python", "3.13t", "3.13.0", "3.13.0", false],
  ["python", "3.12", "3.12.1", "cpython-3.12.1-linux-x86_64-gnu", true],
])("%s %s and version %s under the name %s: %s", ([tool, pin, version, name, expected]) => {
  expect(satisfies(tool, pin, { version, name })).toBe(expected);
});

test.for([
  ["node", "v22.3.0\n", ["22.3.0"]],
  ["python", "Python 3.14.0rc1\n", ["3.14.0rc1"]],
  ["go", "go version go1.20 linux/amd64", ["1.20"]],
  ["rust", "rustc 1.97.0-nightly (e50aa6fba 2026-05-19)", ["1.97.0-nightly"]],
  ["ruby", "ruby 3.1.2p20 (2022-04-12 revision 4491bb740a) [x86_64-linux-gnu]", ["3.1.2"]],
  ["java", 'Picked up JAVA_TOOL_OPTIONS: -Xss4m\nopenjdk version "1.8.0_392"', ["8.0.392"]],
  ["java", 'openjdk version "21" 2023-09-19', ["21"]],
  ["dotnet", "8.0.404 [/usr/share/dotnet/sdk]\n9.0.100 [/usr/share/dotnet/sdk]\n", ["9.0.100", "8.0.404"]],
  ["yarn", "command not found", []],
])("the version in what %s prints: %j", ([tool, output, expected]) => {
  expect(parseVersions(tool, output)).toEqual(expected);
});

test.for([
  ["node", "v22", "22"],
  ["node", "lts/iron", "20"],
  ["node", "lts/*", "lts"],
  ["node", "^20.11", "20.11"],
  ["python", "3.12.x", "3.12"],
  ["java", "temurin-17.0.9+9", "17.0.9"],
  ["rust", "stable", "stable"],
  ["rust", "nightly-2025-06-01", "nightly-2025-06-01"],
  ["pnpm", "https://files.example/pnpm.tgz", null],
  ["pnpm", "npm:other", null],
  ["node", "path:/opt/node", null],
  ["node", "--help", null],
  ["node", "22; id", null],
])("an installer of %s is asked for %s as %s", ([tool, pin, expected]) => {
  expect(toInstall(tool, pin)).toBe(expected);
});

test("a pre-release of any name meets its own pin, and no other", () => {
  const [version] = parseVersions("pnpm", "10.14.0-0\n");
  expect(["10.14.0-0", "10.14.0"].map((pin) => satisfies("pnpm", pin, { version }))).toEqual([true, false]);
  expect(toInstall("pnpm", "10.14.0-0")).toBe("10.14.0-0");
});
