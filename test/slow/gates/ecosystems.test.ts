import { expect, test } from "vitest";
import { installedTool } from "../../support/tools.ts";
import { testOutcomes } from "./outcomes.ts";
import { pathWith } from "./toolchains.ts";

const spec = `RSpec.describe "Calc" do
  it("fails") { raise "boom <é>" }
  it("passes") {}
  xit("waits") {}
end\n`;
const minitest = `require "minitest/autorun"
class CalcTest < Minitest::Test
  def test_fails; flunk "boom"; end
  def test_waits; skip; end
  def test_starts_a_runner
    refute system("ruby", "-rminitest/autorun", "-e", "describe('Inner') { it('fails') { flunk } }", out: File::NULL)
  end
end
describe("Spec") { it("passes") {} }\n`;

test("RSpec reports under Bundler, and goes on after a failure", async () => {
  const files = { Gemfile: 'gem "rspec"\n', ".rspec": "--fail-fast\n", "spec/calc_spec.rb": spec };
  const { outcomes, list, printed } = await testOutcomes(files);
  expect(outcomes, printed).toEqual(["failed Calc > fails", "passed Calc > passes", "skipped Calc > waits"]);
  expect(list?.[0]).toMatchObject({ file: "spec/calc_spec.rb", line: 2, message: "boom <é>" });
});

test("a spec that does not load is a failure of the whole file", async () => {
  const { list, printed } = await testOutcomes({ ".rspec": "", "spec/calc_spec.rb": 'require "missing"\n' });
  expect(list, printed).toMatchObject([{ status: "failed", whole: true, name: expect.stringContaining("calc_spec") }]);
});

test.each([
  ["Rake", { Rakefile: 'require "rake/testtask"\nRake::TestTask.new\n', Gemfile: 'gem "rake"\ngem "minitest"\n' }],
  ["no task", { "calc.gemspec": "" }],
])("Minitest reports with %s, but not for a runner that its tests start", async (_, files) => {
  const { outcomes, printed } = await testOutcomes({ ...files, "test/test_calc.rb": minitest });
  expect(outcomes, printed).toEqual([
    "failed CalcTest > test_fails",
    "passed CalcTest > test_starts_a_runner",
    "passed Spec > passes",
    "skipped CalcTest > test_waits",
  ]);
});

const cmake = (tests: string) => ({
  "CMakeLists.txt": `cmake_minimum_required(VERSION 3.20)\nproject(calc C)\nenable_testing()\nadd_executable(calc calc.c)\n${tests}\n`,
  "calc.c": "int main(int count, char **words) { return count - 1; }\n",
});

test("CTest is the gate, and a test whose program is missing fails", async () => {
  const files = cmake(`add_test(passes calc)\nadd_test(fails calc 1)\nadd_test(unbuilt missing)
    add_test(waits calc)\nset_tests_properties(waits PROPERTIES DISABLED ON)`);
  const { outcomes, printed } = await testOutcomes(files);
  expect(outcomes, printed).toEqual(["failed fails", "failed unbuilt", "passed passes", "skipped waits"]);
});

test.each(["ctest --test-dir build", "cmake --build build --target test"])(
  "`%s` with no tests is no green",
  async (script) => {
    const files = cmake("if(NEVER)\nadd_test(passes calc)\nendif()");
    const { result, printed } = await testOutcomes(files, { step: ["cmake", script] });
    expect({ result, printed }).toEqual({ result: "failed", printed: expect.stringContaining("No tests were found") });
  },
);

test("a workflow's `make test` in CMake's build folder reports", async () => {
  const steps = ["cmake -B build", "cmake --build build", "cd build && make test"].map((run) => ({ run }));
  const jobs = { test: { "runs-on": "ubuntu-latest", steps: [{ uses: "actions/checkout@v4" }, ...steps] } };
  const files = {
    ...cmake("add_test(passes calc)"),
    ".github/workflows/ci.yml": JSON.stringify({ on: "pull_request", jobs }),
  };
  const { outcomes, printed } = await testOutcomes(files);
  expect(outcomes, printed).toEqual(["passed passes"]);
});

// The usual test frameworks come from NuGet. This adapter needs only the SDK, whose own runner writes the report.
const adapter = `using Microsoft.VisualStudio.TestPlatform.ObjectModel;
using Microsoft.VisualStudio.TestPlatform.ObjectModel.Adapter;
using Microsoft.VisualStudio.TestPlatform.ObjectModel.Logging;
[FileExtension(".dll"), DefaultExecutorUri("executor://calc"), ExtensionUri("executor://calc")]
public class Adapter : ITestDiscoverer, ITestExecutor {
  public void DiscoverTests(IEnumerable<string> s, IDiscoveryContext c, IMessageLogger l, ITestCaseDiscoverySink sink) {}
  public void RunTests(IEnumerable<TestCase> tests, IRunContext context, IFrameworkHandle handle) {}
  public void RunTests(IEnumerable<string> sources, IRunContext context, IFrameworkHandle handle) {
    foreach (var outcome in new[] { TestOutcome.Passed, TestOutcome.Failed, TestOutcome.Skipped }) {
      var test = new TestCase($"Calc.Tests.{outcome}", new Uri("executor://calc"), sources.First());
      handle.RecordResult(new TestResult(test) { Outcome = outcome, ErrorMessage = "1 < 2" });
    }
  }
  public void Cancel() {}
}\n`;

test("dotnet test reports through TRX", async () => {
  const files = {
    "nuget.config": "<configuration><packageSources><clear /></packageSources></configuration>",
    "tests/Adapter.cs": adapter,
    "tests/Calc.TestAdapter.csproj": `<Project Sdk="Microsoft.NET.Sdk">
      <PropertyGroup><TargetFramework>net10.0</TargetFramework><IsTestProject>true</IsTestProject>
        <ImplicitUsings>enable</ImplicitUsings><UseSharedCompilation>false</UseSharedCompilation>
        <GenerateRuntimeConfigurationFiles>true</GenerateRuntimeConfigurationFiles></PropertyGroup>
      <ItemGroup><Reference Include="$(MSBuildExtensionsPath)Microsoft.VisualStudio.TestPlatform.ObjectModel.dll" />
        <Reference Include="$(MSBuildExtensionsPath)testhost.dll" /></ItemGroup>
    </Project>`,
  };
  const path = `${installedTool("dotnet/lib/dotnet")}:${pathWith("dotnet")}`;
  const { outcomes, list, printed } = await testOutcomes(files, { path });
  expect(outcomes, printed).toEqual([
    "failed Calc.Tests > Failed",
    "passed Calc.Tests > Passed",
    "skipped Calc.Tests > Skipped",
  ]);
  expect(list?.flatMap(({ message }) => message ?? [])).toEqual(["1 < 2"]);
});
