import { shellWord } from "../../../util/text.ts";
import type { Detected, DetectedGate, Detector, Project } from "../detector.ts";
import { findInvocations, optionValues } from "../invocations.ts";
import { makefileNames } from "../parsers/makefile.ts";

export const cmake: Detector = {
  name: "cmake",
  manifest: /^CMakeLists\.txt$/,
  async detect(project: Project): Promise<Detected> {
    const own = project.paths.filter((path) => listFile.test(path) && !foreign.test(path)).slice(0, maxFiles);
    const lists = (await Promise.all(own.map(project.text))).join("\n").replace(/#.*/g, "");
    if (!enablesTests.test(lists) || !addsTests.test(lists)) return { gates: [] };
    // A project that others include in their own build keeps its tests off until asked.
    const options = [...lists.matchAll(/\boption\s*\(\s*(\w+)/gi)].flatMap(([, name = ""]) =>
      testsOption.test(name) && !/NO_|DISABLE|SKIP|WITHOUT|FUZZ|PERF|BENCH|CUDA|GPU/i.test(name)
        ? [`-D${name}=ON`]
        : [],
    );
    const build = project.paths.some((path) => /^build(?:\/|$)/i.test(path)) ? "build-tests" : "build";
    const compile = `cmake --build ${build} --parallel "$(getconf _NPROCESSORS_ONLN)"`;
    const run = `${compile} && (cd ${build} && ctest --output-on-failure --no-tests=error)`;
    return {
      // Configuring downloads what `FetchContent` names. A change that does not compile fails the gate, not set-up.
      install: { run: ["cmake -S . -B", build, ...new Set(options)].join(" ") },
      gates: [{ role: "test", run, report: await report(run, project) }],
    };
  },
  report,
};

const maxFiles = 200;
const listFile = /(?:^|\/)CMakeLists\.txt$|\.cmake$/;
const foreign = /(?:^|\/)(?:vendor|third[_-]?party|3rdparty|external|extern|deps)\//i;
const enablesTests = /\benable_testing\s*\(|\binclude\s*\(\s*CTest\s*\)/i;
const addsTests = /\b(?:add_test|\w+_(?:discover|add)_tests)\s*\(/i;
const testsOption = /^(?:[a-z\d]+_){0,2}(?:(?:BUILD|ENABLE|WITH)_?)?(?:UNIT_?)?TEST(?:S|ING)?$/i;

/** First on PATH, it reaches CTest in a makefile or a script too. Its other modes take other options. */
const shim = `#!/bin/sh
folder=\${0%/*}
PATH=\${PATH%%"$folder:"*}\${PATH#*"$folder:"}
case " $* " in *" --build-and-test "* | *" -S "*) exec ctest "$@" ;; esac
exec ctest "$@" --no-tests=error --output-junit "$folder-$$.report"
`;

async function report(script: string, project: Project): Promise<DetectedGate["report"]> {
  const calls = await findInvocations(
    script,
    project,
    project.has(...makefileNames) ? /^c(?:test|make)$/ : /^(?:ctest|c?make)$/,
  );
  if (calls.some(({ program, args }) => program === "ctest" && !args.includes("--version"))) {
    const folder = "$DIVISI_REPORTS/ctest";
    const write = `mkdir "${folder}" && printf %s ${shellWord(shim)} >"${folder}/ctest" && chmod +x "${folder}/ctest"`;
    return { format: "junit", command: `${write} && export PATH="${folder}:$PATH" && ${script}` };
  }
  // The `test` target of the makefile that CMake writes passes ARGS to CTest.
  const targets = calls.flatMap(({ program, args }) =>
    program === "make" ? args : optionValues(args, "--target", "-t"),
  );
  const isBuildFolder = project.paths.length === 0;
  if (!(isBuildFolder || project.has("CMakeLists.txt")) || !targets.includes("test")) return undefined;
  const variables = `CTEST_NO_TESTS_ACTION=error ARGS="--no-tests=error --output-junit '$DIVISI_REPORTS/ctest.report'"`;
  const ask = isBuildFolder ? `{ ! test -f CTestTestfile.cmake || export ${variables}; }` : `export ${variables}`;
  return { format: "junit", command: `${ask} && ${script}` };
}
