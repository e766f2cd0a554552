import { shellWord } from "../../../util/text.ts";
import type { Detected, DetectedGate, Detector, Project } from "../detector.ts";
import { findInvocations, type Invocation, optionValues, withArguments } from "../invocations.ts";
import { moduleFolders } from "../module-folders.ts";

export const gradle: Detector = {
  name: "gradle",
  manifest: /^(?:build|settings)\.gradle(?:\.kts)?$/,
  async detect(project: Project): Promise<Detected> {
    const hasTests = project.paths.some((path) => /(?:^|\/)src\/\w*[Tt]est\/.*\.(?:java|kt|scala|groovy)$/.test(path));
    // With both builds, the same tests would run twice.
    if (!hasTests || project.has("pom.xml")) return { gates: [] };
    // A wrapper is often committed without its permission to run.
    const hasWrapper = project.has("gradlew") && project.has("gradle/wrapper/gradle-wrapper.jar");
    const command = `${hasWrapper ? "sh ./gradlew" : "gradle"} --no-daemon`;
    // Kotlin Multiplatform has no `test` task.
    const run = `${command} ${project.paths.some((path) => path.includes("src/commonTest/")) ? "check" : "test"}`;
    const keyFiles = ["**/*.{gradle,gradle.kts,versions.toml}", "**/gradle{,-wrapper}.properties"];
    return {
      // Any task fetches the wrapper's Gradle and the plugins, whose hosts only set-up may be able to reach.
      install: {
        run: `${command} --quiet help`,
        reuse: { keyFiles, folders: ["~/.gradle/{wrapper,caches/modules-2}"] },
      },
      gates: [{ role: "test", run, report: await report(run, project) }],
    };
  },
  report,
};

/** A task that is up to date or cached runs no test, and leaves no new report. */
const initScript = `allprojects {
  tasks.withType(Test).all { task ->
    task.outputs.upToDateWhen { false }
    task.outputs.cacheIf { false }
    if (task.reports.junitXml.hasProperty("mergeReruns")) task.reports.junitXml.mergeReruns.set(true)
  }
}`;

async function report(script: string, project: Project): Promise<DetectedGate["report"]> {
  const testing = (await findInvocations(script, project, /^gradlew?$/)).filter(runsTests);
  if (testing.length === 0) return undefined;
  const path = '"$DIVISI_REPORTS/init.gradle"';
  // Isolated projects refuse `allprojects`.
  const isIsolated = /isolated-projects *= *true/.test(await project.text("gradle.properties"));
  const command = withArguments(script, testing, () => `--continue${isIsolated ? "" : ` --init-script ${path}`}`);
  const prepare = [
    `printf %s ${shellWord(initScript)} >${path}`,
    'export GRADLE_OPTS="$GRADLE_OPTS -Dorg.gradle.daemon=false"',
  ];
  return {
    format: "junit",
    files: `${moduleFolders("build")}build/test-results/*/TEST-*.xml`,
    command: [...prepare, command].join(" && "),
  };
}

function runsTests({ args }: Invocation): boolean {
  const excluded = optionValues(args, "-x", "--exclude-task");
  const isTesting = (task: string): boolean => /(?:^|:)(?:build|check|test(?:\w+Test)?|\w+Tests?)$/.test(task);
  return !excluded.includes("test") && args.some((task) => isTesting(task) && !excluded.includes(task));
}
