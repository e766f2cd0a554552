import { posix } from "node:path";
import { shellWord } from "../../../util/text.ts";
import type { Detected, DetectedGate, Detector, Project } from "../detector.ts";
import { findInvocations, optionValues, withArguments } from "../invocations.ts";

export const dotnet: Detector = {
  name: "dotnet",
  // Tests are projects of their own, beside those that they test, so the whole repository is one project here.
  manifest: /\.(?:slnx?|[cf]sproj|vbproj)$/,
  rootOnly: true,
  async detect(project: Project): Promise<Detected> {
    const targets = (await findTargets(project)).map((path) => shellWord(path.replace(/^-/, "./-")));
    if (targets.length === 0) return { gates: [] };
    const option = (await usesTestingPlatform(project))
      ? (target: string): string => (/\.slnx?'?$/.test(target) ? "--solution " : "--project ")
      : (): string => "";
    const run = targets.map((target) => `dotnet test ${option(target)}${target}`).join(" && ");
    const keyFiles = ["**/*.{sln,slnx,csproj,fsproj,vbproj,props,targets}", "**/{global,packages.lock}.json"];
    return {
      install: {
        run: targets.map((target) => `dotnet restore ${target}`).join(" && "),
        reuse: { keyFiles: [...keyFiles, "**/[Nn]u[Gg]et.[Cc]onfig"], folders: ["~/.nuget/packages"] },
      },
      gates: [{ role: "test", run, report: await report(run, project) }],
    };
  },
  report,
};

const sample =
  /(?:^|\/)(?:\.[^/]+|node_modules|vendor|third[_-]party|examples?|samples?|templates?|testdata|fixtures?)\//i;
const testProject =
  /Microsoft\.NET\.Test\.Sdk|<IsTestProject>\s*true|Include="(?:xunit|NUnit|MSTest|TUnit)\b|MSTest\.Sdk/i;

/** The outermost solution that holds every test project, or else those projects themselves. */
async function findTargets(project: Project): Promise<string[]> {
  const own = project.paths.filter((path) => !sample.test(path));
  const read = (pattern: RegExp): Promise<{ path: string; text: string }[]> =>
    Promise.all(
      own.filter((path) => pattern.test(path)).map(async (path) => ({ path, text: await project.text(path) })),
    );
  // The test packages are often named once for all, in a Directory.Build.props.
  const isShared = (await read(/\.(?:props|targets)$/)).some(({ text }) => testProject.test(text));
  const tests = (await read(/\.(?:[cf]s|vb)proj$/))
    .filter(({ path, text }) => testProject.test(text) || (isShared && /Tests?\.\w+$/.test(path)))
    .map(({ path }) => path);
  const [solution] = (await read(/\.slnx?$/))
    .filter(({ text }) => tests.length > 0 && tests.every((path) => text.includes(posix.basename(path))))
    .sort((a, b) => a.path.split("/").length - b.path.split("/").length);
  return solution ? [solution.path] : tests;
}

/** Microsoft.Testing.Platform takes other arguments than VSTest, and refuses those that it does not know. */
async function usesTestingPlatform(project: Project): Promise<boolean> {
  return /"runner"\s*:\s*"Microsoft\.Testing\.Platform"/.test(await project.text("global.json"));
}

async function report(script: string, project: Project): Promise<DetectedGate["report"]> {
  const testing = (await findInvocations(script, project, /^dotnet$/)).filter(({ args }) => args[0] === "test");
  if (testing.length === 0) return undefined;
  const asks = (args: string[]): boolean => args.some((word) => /(?:^|[:=-])trx(?:;|$)/.test(word));
  const isElsewhere = testing.some(({ args }) => optionValues(args, "--results-directory").length > 0);
  const request = { format: "trx", files: isElsewhere ? "**/*.trx" : "**/TestResults/**/*.trx" } as const;
  if (testing.every(({ args }) => asks(args))) return { ...request, command: script };
  if (await usesTestingPlatform(project)) return undefined;
  // MSBuild reads properties from variables too, but a logger on the command line takes that one's place.
  const command = withArguments(script, testing, ({ args }) =>
    args.some((word) => /^(?:-l|--logger)\b/.test(word)) && !asks(args) && !args.includes("--")
      ? "--logger trx"
      : undefined,
  );
  return { ...request, command: `export VSTestLogger=trx && ${command}` };
}
