// These reach the registries that this machine's package managers use.
import { expect, test } from "vitest";
import { gate, gatedRepository } from "../support/gates.ts";
import { pathWith, shortLivedJvm } from "./gates/toolchains.ts";

const javaTest = `
public class SumTest {
  @org.junit.Test public void adds() { org.junit.Assert.assertEquals(2, 1 + 1); }
  @org.junit.Test public void subtracts() { org.junit.Assert.assertEquals(0, 1 - 1); }
}`;
const mavenPlugin = (name: string, version: string) =>
  `<plugin><artifactId>maven-${name}-plugin</artifactId><version>${version}</version></plugin>`;

/** Each has the tests `adds` and `subtracts`, which need its dependency. */
const projects = {
  npm: {
    toolchains: [],
    files: {
      "package.json": JSON.stringify({ scripts: { test: "node --test" }, dependencies: { ms: "2.1.3" } }),
      "sum.test.js": `
        const [{ test }, { equal }, ms] = [require("node:test"), require("node:assert"), require("ms")];
        test("adds", () => equal(ms("1s") + ms("1s"), 2000));
        test("subtracts", () => equal(ms("1s") - ms("1s"), 0));`,
    },
  },
  Python: {
    toolchains: ["python"],
    files: {
      "requirements.txt": "pytest==8.3.5\nroman==4.2\n",
      "tests/test_sum.py": `
from roman import toRoman
def test_adds(): assert toRoman(1 + 1) == "II"
def test_subtracts(): assert toRoman(5 - 1) == "IV"`,
    },
  },
  Go: {
    toolchains: ["go"],
    files: {
      "go.mod": "module example.com/sum\n\ngo 1.21\n\nrequire github.com/google/uuid v1.6.0\n",
      "go.sum": `github.com/google/uuid v1.6.0 h1:NIvaJDMOsjHA8n1jAhLSgzrAzy1Hgr+hNrb57e+94F0=
github.com/google/uuid v1.6.0/go.mod h1:TIyPZe4MgqvfeYDBFedMoGGpEw/LqOeaOT+nhxU+yHo=\n`,
      "sum_test.go": `package sum
import ("testing"; "github.com/google/uuid")
func TestAdds(t *testing.T) { if len(uuid.New())+1 != 17 { t.Fail() } }
func TestSubtracts(t *testing.T) { if len(uuid.New())-1 != 15 { t.Fail() } }`,
    },
  },
  Rust: {
    toolchains: ["rust"],
    files: {
      "Cargo.toml": '[package]\nname = "sum"\nversion = "0.1.0"\nedition = "2021"\n[dependencies]\nitoa = "=1.0.11"\n',
      "src/lib.rs": `
        #[test] fn adds() { assert_eq!(itoa::Buffer::new().format(1 + 1), "2"); }
        #[test] fn subtracts() { assert_eq!(itoa::Buffer::new().format(3 - 1), "2"); }`,
    },
  },
  Maven: {
    toolchains: [],
    files: {
      ".mvn/jvm.config": shortLivedJvm,
      "pom.xml": `<project>
        <modelVersion>4.0.0</modelVersion><groupId>example</groupId><artifactId>sum</artifactId><version>1</version>
        <properties><maven.compiler.release>11</maven.compiler.release></properties>
        <dependencies><dependency>
          <groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version><scope>test</scope>
        </dependency></dependencies>
        <build><plugins>${mavenPlugin("compiler", "3.13.0")}${mavenPlugin("surefire", "3.5.2")}</plugins></build>
      </project>`,
      "src/test/java/SumTest.java": javaTest,
    },
  },
};

const inSandbox = (...toolchains: string[]) => ({ sandbox: "bubblewrap", path: pathWith(...toolchains), online: true });

test.each(Object.entries(projects))(
  "%s: with no settings, a real dependency is installed in the sandbox, and each test has a result",
  async (_, { files, toolchains }) => {
    const { round, text } = await gatedRepository(files, {}, inSandbox(...toolchains));
    const { setup, verdict, blockedHosts } = await round();
    expect(setup, text(setup?.output)).toMatchObject({ ok: true });
    const { result, printed, list } = verdict("test");
    expect({ result, blockedHosts }, printed).toEqual({ result: "passed", blockedHosts: [] });
    expect(list?.map(({ name, status }) => `${name} ${status}`).sort()).toEqual([
      expect.stringMatching(/adds passed$/i),
      expect.stringMatching(/subtracts passed$/i),
    ]);
  },
);

test("a JVM in the sandbox prints nothing of its settings", async () => {
  const gates = [gate("quiet", "java --version >/dev/null")];
  const { verdict } = await (await gatedRepository({ "settings.gradle": "" }, { gates }, inSandbox("gradle"))).round();
  expect(verdict("quiet")).toMatchObject({ result: "passed", printed: "" });
});
