/**
 * Every Ruby process of a gate loads this first. It writes JUnit XML for RSpec and Minitest, which have no such report
 * without another gem. It requires nothing, since a gem that is loaded early may not be the version that Bundler wants.
 */
export const rubyReporter = `module DivisiReporter
  @reporter = @pid = nil

  # A runner that the tests themselves start is a fixture, and gives no report.
  def self.claim(reporter)
    folder = ENV.delete("DIVISI_REPORTS") or return
    @reporter, @path, @pid, @cases = reporter, "#{folder}/ruby-#{$$}.report", $$, []
  end

  def self.add(reporter, scope, name, file, line, outcome = nil, message = nil)
    return unless reporter.equal?(@reporter)
    quote = ->(text) { text.to_s.dup.force_encoding("UTF-8").scrub.encode(xml: :attr) }
    place = file ? " file=#{quote[file]} line=#{quote[line]}" : ""
    detail = outcome && "<#{outcome} message=#{quote[message]}/>"
    @cases << "<testcase classname=#{quote[scope]} name=#{quote[name]}#{place}>#{detail}</testcase>"
  end

  at_exit { File.write(@path, "<testsuite>#{@cases.join}</testsuite>") if @pid == $$ }

  module ForMinitest
    def start(*)
      DivisiReporter.claim(self)
      super
    end

    def record(result)
      file, line = (result.source_location if result.respond_to?(:source_location))
      scope = result.respond_to?(:klass) ? result.klass : result.class
      outcome = result.skipped? ? "skipped" : ("failure" unless result.passed?)
      # The number in the name of a spec changes whenever one is added before it.
      DivisiReporter.add(self, scope, result.name.to_s.sub(/^test_\\d{4}_/, ""), file, line, outcome, result.failure&.message)
      super
    end
  end

  module ForRSpec
    def initialize(*)
      super
      DivisiReporter.claim(self)
    end

    def example_finished(example)
      result, place = example.execution_result, example.metadata
      outcome = { passed: nil, pending: "skipped" }.fetch(result.status, "failure")
      scope = example.example_group.metadata[:full_description]
      # An example with no description is named after its line, or after its last expectation.
      name = place[:description_args].empty? ? "example" : example.description
      DivisiReporter.add(self, scope, name, place[:file_path], place[:line_number], outcome, result.exception&.message)
      super
    end

    def notify_non_example_exception(error, context)
      DivisiReporter.add(self, "", context, nil, nil, "error", error.message)
      super
    end

    def fail_fast_limit_met?
      false
    end
  end

  hooks = { "Minitest::CompositeReporter" => ForMinitest, "RSpec::Core::Reporter" => ForRSpec }
  name_of = Module.instance_method(:name)
  TracePoint.new(:end) { |point| hook = hooks.delete(name_of.bind(point.self).call) and point.self.prepend(hook) }.enable
end
`;
