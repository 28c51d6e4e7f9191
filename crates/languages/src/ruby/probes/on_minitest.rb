# frozen_string_literal: true

module ProofrunProbe
  # Watches minitest, whichever program loads its files.
  module OnMinitest
    TEST_FILE = %r{(?:(?:\A|/)(?:test|spec)_(?!helper)[^/]+|_(?:test|spec))(?:\.rb)?\z}.freeze
    # For each class, and each pair of a class and a method, the file that was being loaded when it was defined.
    FILES = {}
    # The tests whose set-up has started and not ended.
    UNREADY = {}

    class << self
      attr_accessor :state, :unloaded

      def session
        ProofrunProbe.session || ProofrunProbe.start("minitest")
      end

      def loading_file
        frame = caller_locations.find { |each| ["<top (required)>", "<main>"].include?(each.label) }
        frame ? ProofrunProbe.real(frame.absolute_path || frame.path) : ""
      end

      def place(suite, method)
        (@places ||= {})[[suite, method]] ||= begin
          specs = suite.ancestors.select { |each| each.respond_to?(:desc) && each.instance_variable_defined?(:@desc) }
          titles = [*(specs.empty? ? suite.name : specs.reverse.map(&:desc)), title(suite, method)]
          [FILES[[suite, method]] || FILES[suite], titles.map { |title| ProofrunProbe.text(title) }.join(" > ")]
        end
      end

      # A result names its class, and two specs may have one name. So each test is looked up by where it is written too.
      def identify(result)
        found = (@known ||= {}).fetch([result.class_name.to_s, result.name], [])
        found.find { |suite| suite.instance_method(result.name).source_location == result.source_location } || found.last
      end

      def expect(suite, method)
        known = (@known ||= {})[[suite.name.to_s, method]] ||= []
        known << suite unless known.include?(suite)
      end

      def report(suite, method, outcome, message = "")
        session.test("#{suite.object_id} #{method}", place(suite, method), outcome, message)
      end

      def load_error(file, error)
        self.unloaded = true
        session.load_error(file, error)
      end

      private

      # As its file spells it: `it "adds"` defines `test_0001_adds`, and Rails' `test "adds up"` defines `test_adds_up`.
      def title(suite, method)
        return Regexp.last_match.post_match if method =~ /\Atest_\d{4}_/

        file, line = suite.instance_method(method).source_location
        quoted = file ? ProofrunProbe.source_line(file, line).scan(/\btest[ (]+(["'])(.*?)\1/).map(&:last) : []
        quoted.find { |text| "test_#{text.gsub(/\s+/, '_')}" == method } || method
      end
    end

    module Run
      def run(*)
        return super if OnMinitest.state || OnRSpec.running

        OnMinitest.session.disarm
        OnMinitest.state = :running
        passed = super
        OnMinitest.state = :ended
        OnMinitest.session.finish
        passed && !OnMinitest.unloaded
      end
    end

    module Suite
      def inherited(suite)
        FILES[suite] = OnMinitest.loading_file
        super
      end

      def method_added(method)
        FILES[[self, method.to_s]] = OnMinitest.loading_file if method.to_s.start_with?("test_")
        super
      end

      def runnable_methods
        return super unless OnMinitest.state == :running

        wanted = super.select { |method| OnMinitest.session.wants?(*OnMinitest.place(self, method)) }
        wanted.each { |method| OnMinitest.expect(self, method) }
      end
    end

    module Test
      def run(*)
        return super unless OnMinitest.state == :running

        UNREADY[[self.class, name]] = true
        ProofrunProbe.announce(OnMinitest.place(self.class, name)) { super }
      end

      def after_setup
        UNREADY.delete([self.class, name])
        super
      end
    end

    module Reporter
      def prerecord(suite, method)
        OnMinitest.report(suite, method, "started") if OnMinitest.state == :running && suite.is_a?(Class)
        super
      end

      def record(result)
        suite = OnMinitest.state == :running && OnMinitest.identify(result)
        return super unless suite

        error = (result.failures.grep_v(::Minitest::Skip).first || result.failure)&.error
        outcome = if error.nil? then "passed"
                  elsif error.is_a?(::Minitest::Skip) then "skipped"
                  elsif UNREADY[[suite, result.name]] then "errored"
                  else "failed"
                  end
        OnMinitest.report(suite, result.name, outcome, error ? ProofrunProbe.describe(error) : "")
        super
        return unless OnMinitest.session.stops?

        OnMinitest.session.record("gap", message: "stopped at its first failure")
        raise Interrupt
      end
    end

    # Rake's loader and `ruby -e` require each test file in turn. One that fails must not hide the others.
    module Loader
      private

      def require(path)
        return super unless path.to_s.match?(TEST_FILE) && caller_locations(1, 1).first.path == $PROGRAM_NAME

        file = [path.to_s, "#{path}.rb"].find { |name| File.file?(name) }
        return super unless file

        begin
          super if OnMinitest.session.wants_file?(ProofrunProbe.real(file))
        rescue ScriptError, StandardError, SystemExit => e
          warn e.full_message
          OnMinitest.load_error(ProofrunProbe.real(file), e)
        end
      end
    end

    HOOKS = {
      "Minitest" => ->(opened) { opened.singleton_class.prepend(Run) },
      "Minitest::Test" => ->(opened) { opened.prepend(Test).singleton_class.prepend(Suite) },
      "Minitest::CompositeReporter" => ->(opened) { opened.prepend(Reporter) }
    }.freeze

    TOPLEVEL_BINDING.receiver.extend(Loader) if $PROGRAM_NAME.match?(/\A-e\z|rake_test_loader\.rb\z/)

    # This runs last. If minitest has not run by now, an error while loading kept it from doing so.
    pid = Process.pid
    at_exit do
      next if state || OnRSpec.running || Process.pid != pid

      error = $!
      if error && !error.is_a?(SystemExit) && (defined?(::Minitest::Test) || $PROGRAM_NAME.match?(TEST_FILE))
        files = [*error.backtrace_locations&.map(&:path), $PROGRAM_NAME].grep(TEST_FILE)
        load_error(files.empty? ? "" : ProofrunProbe.real(files.first), error)
      end
      ProofrunProbe.session&.finish
      exit 1 if unloaded && error.nil?
    end
  end
end
