# frozen_string_literal: true

# Runs first in each Ruby process of a test command. It makes Minitest, Test::Unit or RSpec write the report that
# `output/account.rs` reads, and run what is wanted. It loads no library, since Bundler must choose their versions.
module MarinaReport
  START = Dir.pwd
  ROOT = File.join(ENV.fetch("MARINA_ROOT", START), "")
  LIST = File.join(__dir__, "wanted")
  # Files and ids, each of which stands for the ids that continue it. It is nil if every test is wanted.
  WANTED = (File.read(LIST, encoding: "UTF-8").split("\n") if File.exist?(LIST))

  class << self
    #: (String, ?String) -> void
    def say(word, id = "")
      @file ||= File.open(File.join(__dir__, "ruby-report"), "ab").tap { |file| file.sync = true }
      @file.write("#{word} #{id.scrub.gsub("\n", '\n')}\n")
    end

    #: (String?, Array[String], String) -> String
    def id(path, names, separator)
      file = File.expand_path(path.to_s, START).delete_prefix(ROOT)
      # An object's address differs from run to run.
      [file, *names].join(separator).scrub.gsub(/(?<=:)0x\h+/, "")
    end

    #: (String) -> bool
    def wanted?(id)
      WANTED.nil? || WANTED.any? { |start| continues?(id, start) || continues?(start, id) }
    end

    #: (String, String) -> bool
    def continues?(id, start)
      id == start || id.start_with?("#{start}::", "#{start} > ", "#{start}[")
    end

    # A runner that the tests start, in this process or another, does not report.
    #: [T] () { () -> T } -> T
    def run
      return yield if @running

      @running = true
      ENV["RUBYOPT"] = ENV["RUBYOPT"].to_s.sub(/-r\S*marina_report\.rb/, "")
      say("begin")
      yield.tap { say("end") }
    end

    # A test that another one runs is not reported either.
    #: [T] () { (bool) -> T } -> T
    def outermost
      return yield(false) if Thread.current[:marina_in_test]

      begin
        Thread.current[:marina_in_test] = true
        yield(true)
      ensure
        Thread.current[:marina_in_test] = false
      end
    end

    # The file is that of the class, since a test may come from a module that several share.
    #: (Class, String) -> String
    def method_id(owner, name)
      defined_at = (Object.const_source_location(owner.name) rescue nil)&.first
      source = (owner.instance_method(name) rescue nil)
      path = source&.owner == owner || !defined_at ? source&.source_location&.first : defined_at
      title = name.to_s.sub(/\Atest_\d{4}_|\Atest: /, "")
      id(path, [owner.name || owner.to_s, title], "::")
    end
  end

  module Run
    #: (*untyped) -> untyped
    def run(*)
      MarinaReport.run { super }
    end
    ruby2_keywords :run if respond_to?(:ruby2_keywords, true)
  end

  module MinitestMethods
    #: () -> Array[String]
    def runnable_methods
      super.select { |name| MarinaReport.wanted?(MarinaReport.method_id(self, name)) }
    end
  end

  module MinitestTest
    #: () -> Minitest::Result
    def run
      MarinaReport.outermost do |is_outermost|
        result = super()
        outcome = skipped? ? "skipped" : passed? ? "passed" : "failed"
        MarinaReport.say(outcome, MarinaReport.method_id(self.class, name)) if is_outermost
        result
      end
    end
  end

  module UnitTest
    #: (*untyped) -> void
    def run(*)
      id = MarinaReport.method_id(self.class, method_name) + (data_label ? "[#{data_label}]" : "")
      MarinaReport.outermost do |is_outermost|
        next super unless is_outermost
        next unless MarinaReport.wanted?(id)

        super.tap { MarinaReport.say(@marina_failed ? "failed" : @marina_skipped ? "skipped" : "passed", id) }
      end
    end

    { add_failure: :@marina_failed, add_error: :@marina_failed, add_omission: :@marina_skipped,
      add_pending: :@marina_skipped }.each do |name, mark|
      define_method(name) do |*arguments|
        instance_variable_set(mark, true)
        super(*arguments)
      end
      ruby2_keywords name if respond_to?(:ruby2_keywords, true)
    end
  end

  module Specs
    #: (RSpec::Core::Example) -> String
    def self.id(example)
      titles = example.example_group.parent_groups.reverse.map(&:description)
      # An example without a title gets one only as it runs.
      titles << example.metadata[:description] unless example.metadata[:description].to_s.empty?
      MarinaReport.id(example.metadata[:rerun_file_path] || example.file_path, titles, " > ")
    end

    #: (Array[singleton(RSpec::Core::ExampleGroup)]) -> Integer
    def run_specs(groups)
      # A proof needs the outcome of every test, also after a failure.
      RSpec.configuration.force(fail_fast: false) if ENV.key?("MARINA_KEEP_GOING")
      groups.flat_map(&:descendants).each do |group|
        group.filtered_examples.select! { |example| MarinaReport.wanted?(Specs.id(example)) }
      end
      super
    end
  end

  module SpecReporter
    #: (RSpec::Core::Example) -> void
    def example_finished(example)
      outcome = { passed: "passed", failed: "failed" }.fetch(example.execution_result.status, "skipped")
      MarinaReport.say(outcome, Specs.id(example))
      super
    end

    #: (Exception, String) -> void
    def notify_non_example_exception(exception, context)
      MarinaReport.say("unloadable", MarinaReport.id(context[/while loading (.*?\.rb)\./i, 1] || "spec", [], ""))
      super
    end
  end

  HOOKS = {
    "Minitest" => ->(owner) { owner.singleton_class.prepend(Run) },
    "Minitest::Test" => ->(owner) { owner.prepend(MinitestTest).singleton_class.prepend(MinitestMethods) },
    "Test::Unit::UI::TestRunnerMediator" => ->(owner) { owner.prepend(Run) },
    "Test::Unit::TestCase" => ->(owner) { owner.prepend(UnitTest) },
    "RSpec::Core::Runner" => ->(owner) { owner.prepend(Run, Specs) },
    "RSpec::Core::Reporter" => ->(owner) { owner.prepend(SpecReporter) }
  }.dup
  NAME = Module.instance_method(:name)
  TracePoint.new(:class) { |point| HOOKS.delete(NAME.bind(point.self).call)&.call(point.self) }.enable
end
