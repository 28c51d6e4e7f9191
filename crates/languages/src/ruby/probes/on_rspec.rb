# frozen_string_literal: true

module ProofrunProbe
  # Watches RSpec, from the loading of its files to its last example.
  module OnRSpec
    class << self
      attr_accessor :loading, :unrun, :running

      # The file and name of each example. Repeats are numbered as they are written, whatever order they run in.
      def place(example)
        @places ||= {}.compare_by_identity
        @places.fetch(example) do
          seen = Hash.new(0)
          (::RSpec.world.all_examples | [example]).each do |each|
            file, name = spelled = spell(each)
            @places[each] = (seen[spelled] += 1) > 1 ? [file, "#{name} ##{seen[spelled]}"] : spelled
          end
          @places[example]
        end
      end

      def report(example, outcome, message = "")
        return unless running

        self.unrun -= 1 unless outcome == "started"
        ProofrunProbe.session.test(example.id, place(example), outcome, message)
      end

      private

      def spell(example)
        groups = example.example_group.parent_groups.reverse
        titles = [*groups.map(&:description), title(example.metadata)].map { |title| ProofrunProbe.text(title).strip }
        [ProofrunProbe.real(groups.first.metadata[:absolute_file_path]), titles.reject(&:empty?).join(" > ")]
      end

      # RSpec words an example that has no title only once it has run, and from the values that it saw.
      def title(metadata)
        return metadata[:description] unless metadata[:description_args].join.empty?

        line = ProofrunProbe.source_line(metadata[:absolute_file_path], metadata[:line_number])
        word, code = line.match(/\b[xf]?(it|specify|example)\b\s*(?:\{(.*)\})?/)&.captures
        [word || "it", *code&.strip].join(" > ")
      end
    end

    module Runner
      def run(*)
        return super if ProofrunProbe.session

        session = ProofrunProbe.start("rspec")
        session.disarm
        OnRSpec.running = true
        OnRSpec.unrun = 0
        super.tap { session.finish(OnRSpec.unrun) }
      end
    end

    module Configuration
      private

      def load_file_handling_errors(method, file)
        return super unless OnRSpec.running

        OnRSpec.loading = method == :load ? ProofrunProbe.real(file) : ""
        return if method == :load && !ProofrunProbe.session.wants_file?(OnRSpec.loading)

        super
        # The other files still run. RSpec remembers the failure for its exit status.
        ::RSpec.world.wants_to_quit = false if method == :load
      ensure
        OnRSpec.loading = nil
      end
    end

    module FilterManager
      def prune(*)
        OnRSpec.running ? super.select { |example| ProofrunProbe.session.wants?(*OnRSpec.place(example)) } : super
      end
    end

    module Example
      def run(*)
        OnRSpec.running ? ProofrunProbe.announce(OnRSpec.place(self)) { super } : super
      end
    end

    module Reporter
      def start(count, *)
        OnRSpec.unrun = count
        super
      end

      def example_started(example)
        OnRSpec.report(example, "started")
        super
      end

      def example_passed(example)
        OnRSpec.report(example, *(::RSpec.configuration.dry_run? ? ["skipped", "a dry run"] : ["passed"]))
        ProofrunProbe.session&.record("retried", key: example.id) if example.metadata[:retry_attempts].to_i.positive?
        super
      end

      def example_pending(example)
        OnRSpec.report(example, "skipped", example.execution_result.pending_message)
        super
      end

      def example_failed(example)
        error = example.execution_result.exception
        in_hook = error.backtrace&.any? { |frame| frame.match?(/run_before_(example|context_hooks)'/) }
        OnRSpec.report(example, in_hook ? "errored" : "failed", ProofrunProbe.describe(error))
        super
      end

      def notify_non_example_exception(error, *)
        ProofrunProbe.session&.load_error(OnRSpec.loading, error)
        super
      end

      def fail_fast_limit_met?
        OnRSpec.running ? ProofrunProbe.session.stops? : super
      end
    end

    HOOKS = [Runner, Configuration, FilterManager, Example, Reporter].to_h do |hook|
      ["RSpec::Core::#{hook.name.split('::').last}", ->(opened) { opened.prepend(hook) }]
    end
  end
end
