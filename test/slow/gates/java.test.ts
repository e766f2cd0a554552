import { expect, test } from "vitest";
import { testOutcomes } from "./outcomes.ts";
import { pathWith, shortLivedJvm } from "./toolchains.ts";

const testClass = (name: string, body: string) => `import org.junit.*;\npublic class ${name} {\n${body}\n}\n`;
const passes = "@Test public void passes() {}\n@Ignore @Test public void waits() {}";
const pom = (name: string, more: string) =>
  `<project><modelVersion>4.0.0</modelVersion><groupId>calc</groupId><artifactId>${name}</artifactId><version>1</version>${more}</project>`;

test("Maven reports every module, even after one fails, and a test that passes on a rerun is flaky", async () => {
  const module = `<properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target>
    <surefire.rerunFailingTestsCount>1</surefire.rerunFailingTestsCount></properties>
    <dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version></dependency></dependencies>
    <build><plugins><plugin><artifactId>maven-surefire-plugin</artifactId><version>3.2.5</version></plugin></plugins></build>`;
  const files = {
    ".mvn/jvm.config": shortLivedJvm,
    "pom.xml": pom("root", "<packaging>pom</packaging><modules><module>a</module><module>b</module></modules>"),
    "a/pom.xml": pom("a", module),
    "a/src/test/java/ATest.java": testClass("ATest", '@Test public void fails() { Assert.fail("boom"); }'),
    "b/pom.xml": pom("b", module),
    "b/src/test/java/BTest.java": testClass(
      "BTest",
      `${passes}\nstatic int runs;\n@Test public void wavers() { Assert.assertTrue(runs++ > 0); }`,
    ),
  };
  const { outcomes, list, printed } = await testOutcomes(files, { online: true });
  expect(outcomes, printed).toEqual([
    "failed ATest > fails",
    "flaky BTest > wavers",
    "passed BTest > passes",
    "skipped BTest > waits",
  ]);
  expect(list?.[0].message).toContain("boom");
});

test("Gradle downloads a dependency in the sandbox, and runs and reports tests that it holds to be up to date", async () => {
  const files = {
    "settings.gradle": "",
    "build.gradle":
      'plugins { id "java" }\nrepositories { mavenCentral() }\ndependencies { testImplementation "junit:junit:4.13.2" }\n',
    "gradle.properties": `org.gradle.caching=true\norg.gradle.jvmargs=${shortLivedJvm}\n`,
    "src/test/java/ATest.java": testClass("ATest", passes),
  };
  const step: [string, string] = ["gradle", "gradle test && rm -r build/test-results && gradle check"];
  const { outcomes, printed } = await testOutcomes(files, { path: pathWith("gradle"), online: true, step });
  expect(outcomes, printed).toEqual(["passed ATest > passes", "skipped ATest > waits"]);
  expect(printed.match(/^> Task :test$/gm)).toHaveLength(2);
});
