import type { Detected, DetectedGate, Detector, Project } from "../detector.ts";
import { findInvocations, type Invocation, withArguments } from "../invocations.ts";
import { moduleFolders } from "../module-folders.ts";

export const maven: Detector = {
  name: "maven",
  manifest: /^pom\.xml$/,
  async detect(project: Project): Promise<Detected> {
    const pom = await readPom(project);
    // A wrapper is often committed without its permission to run.
    const mvn = project.has("mvnw") && project.has(wrapperSettings) ? "sh ./mvnw -B" : "mvn -B";
    // The wrapper's Maven and the project's own repositories may be on hosts that only set-up can reach. Fetching
    // ahead takes far more than a build needs, and fails on some sound projects, so it is done only for those.
    const install = /<(?:pluginR|r)epositories>/.test(pom)
      ? {
          run: `${mvn} --quiet --fail-never dependency:go-offline`,
          reuse: { keyFiles: ["**/pom.xml", ".mvn/**"], folders: ["~/.m2/wrapper", "~/.m2/repository"] },
        }
      : { run: `${mvn} --version`, reuse: { keyFiles: [wrapperSettings], folders: ["~/.m2/wrapper"] } };
    if (!project.paths.some((path) => /(?:^|\/)(?:src\/)?tests?\/.*\.(?:java|kt|scala|groovy)$/.test(path))) {
      return { install, gates: [] };
    }
    // `verify` often signs the release too, so it is used only where integration tests need it.
    const run = `${mvn} ${pom.includes("maven-failsafe-plugin") ? "verify -Dgpg.skip" : "test"}`;
    return { install, gates: [{ role: "test", run, report: await report(run, project) }] };
  },
  report,
};

const wrapperSettings = ".mvn/wrapper/maven-wrapper.properties";

async function readPom(project: Project): Promise<string> {
  return (await project.text("pom.xml")).replace(/<!--.*?-->/gs, "");
}

async function report(script: string, project: Project): Promise<DetectedGate["report"]> {
  const defaultGoal = /<defaultGoal>([^<]*)/.exec(await readPom(project))?.[1] ?? "";
  const calls = await findInvocations(script, project, /^mvn[wd]?$/);
  const testing = calls.filter((call) => runsTests(call, defaultGoal));
  if (testing.length === 0) return undefined;
  // Not `maven.test.failure.ignore`: with it, some versions of Surefire pass a build whose tests crashed.
  const command = withArguments(script, testing, ({ args }) =>
    args.some((word) => /^(?:-f[fn]|-fae|--fail-.*)$/.test(word)) ? undefined : "--fail-at-end",
  );
  return { format: "junit", files: `${moduleFolders("target")}target/{surefire,failsafe}-reports/TEST-*.xml`, command };
}

const testingGoal = /^(?:test|package|integration-test|verify|install|deploy|surefire:test|failsafe:.*)$/;
const takesValue = /^(?:-[DPTfstl]|-pl|-rf|-gs|--(?:define|activate-profiles|threads|file|settings|projects))$/;

function runsTests({ args }: Invocation, defaultGoal: string): boolean {
  if (args.some((word) => /^(?:-D)?(?:skipTests|maven\.test\.skip)(?:=true)?$|^(?:-v|--version)$/.test(word))) {
    return false;
  }
  const goals = args.filter((word, at) => !/^-|[<>]/.test(word) && !takesValue.test(args[at - 1] ?? ""));
  return (goals.length > 0 ? goals : defaultGoal.split(/\s+/)).some((goal) => testingGoal.test(goal));
}
