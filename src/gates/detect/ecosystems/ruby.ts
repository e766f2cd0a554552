import { shellWord } from "../../../util/text.ts";
import { rubyReporter } from "../../reports/ruby-reporter.ts";
import type { Detected, DetectedGate, Detector, Project } from "../detector.ts";
import { findInvocations, type Invocation } from "../invocations.ts";

export const ruby: Detector = {
  name: "ruby",
  manifest: /^(?:Gemfile|Rakefile|\.rspec|[^/]+\.gemspec)$/,
  async detect(project: Project): Promise<Detected> {
    const hasGemfile = project.has("Gemfile");
    const suites = [
      ...(project.paths.some((path) => /^spec\/.*_spec\.rb$/.test(path)) ? [await specCommand(project)] : []),
      ...(project.paths.some((path) => testFile.test(path)) ? [await testCommand(project)] : []),
    ];
    const run = [...new Set(suites)].map((suite) => (hasGemfile ? `bundle exec ${suite}` : suite)).join(" && ");
    if (run === "") return { gates: [] };
    return {
      install: hasGemfile ? bundle : { run: "ruby --version", reuse: { keyFiles: ["Gemfile"], folders: [] } },
      gates: [{ role: "test", run, report: await report(run, project) }],
    };
  },
  report,
};

const testFile = /^test\/(?:.*\/)?(?:test_(?!helper\.rb)[^/]+|[^/]+_test)\.rb$/;

/** The system's gems serve if they are enough. Their folder is read-only, so any others go in the checkout. */
const bundle: Detected["install"] = {
  run: "{ bundle check || { bundle config set --local path .bundle && bundle install; }; }",
  reuse: { keyFiles: ["Gemfile*", "**/*.gemspec", ".ruby-version"], folders: [".bundle"] },
};

async function specCommand(project: Project): Promise<string> {
  // Minitest has specs too.
  const helper = await project.text("spec/spec_helper.rb");
  if (project.has(".rspec") || !/minitest/i.test(helper)) return "rspec";
  return (await hasTestTask(project)) ? "rake test" : loading("spec", "*_spec.rb");
}

async function testCommand(project: Project): Promise<string> {
  if (project.has("bin/rails")) return "ruby bin/rails test";
  return (await hasTestTask(project)) ? "rake test" : loading("test", "{test_*,*_test}.rb");
}

async function hasTestTask(project: Project): Promise<boolean> {
  return /TestTask\.(?:new|create)(?![ (]*[:"'](?!test\b))|^\s*task[ (]+[:"']?test\b(?!:\w)/m.test(
    await project.text("Rakefile"),
  );
}

function loading(folder: string, files: string): string {
  return `ruby -Ilib -I${folder} -e 'Dir["./${folder}/**/${files}"].sort.each { |file| require file }'`;
}

async function report(script: string, project: Project): Promise<DetectedGate["report"]> {
  const calls = await findInvocations(script, project, /^(?:rspec|rake|rails|ruby)$/);
  if (!calls.some(runsTests)) return undefined;
  const path = "$DIVISI_REPORTS/reporter.rb";
  const write = `printf %s ${shellWord(rubyReporter)} >"${path}"`;
  // RUBYOPT has no way to quote a space.
  const load = `case "${path}" in *" "*) ;; *) export RUBYOPT="$RUBYOPT -r${path}" ;; esac`;
  return { format: "junit", command: `${write} && ${load} && ${script}` };
}

/** A Rakefile is a program, so its default task and those named for tests are taken to run them. */
function runsTests({ program, args }: Invocation): boolean {
  const words = args.filter((word) => !/^-|^\w+=/.test(word));
  if (program === "ruby") return words.some((word) => /(?:\b|_)(?:test|spec)/.test(word));
  const isDefault = program === "rake" && words.length === 0;
  return program === "rspec" || isDefault || words.some((task) => /^(?:tests?|r?specs?|default|ci)(?::|$)/.test(task));
}
