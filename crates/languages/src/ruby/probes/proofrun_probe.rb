# frozen_string_literal: true

# Loaded into every Ruby process of a test command. It requires no gem, which would fix a version before Bundler can.
module ProofrunProbe
  WORK = ENV["PROOFRUN_PROBE"]
  MESSAGE_LIMIT = 8000

  # One run of a runner. Records are unbuffered, so that whatever ends the process, they say how far it got.
  class Session
    def initialize(runner)
      @pid = Process.pid
      @file = File.open(File.join(WORK, "out", "#{runner}.#{Random.urandom(8).unpack1('H*')}"), "ab")
      @fails_fast = File.exist?(File.join(WORK, "fail-fast"))
      @plan = read_plan
      @red = false
    end

    # Takes the probes out of the environment, so that whatever the tests start runs as it always does.
    def disarm
      [ENV, *(defined?(::Bundler::ORIGINAL_ENV) ? [::Bundler::ORIGINAL_ENV] : [])].each do |variables|
        variables.delete("PROOFRUN_PROBE")
        @plan["additions"].each do |name, separator, ours|
          [name, "BUNDLER_ORIG_#{name}"].select { |key| variables[key]&.include?(ours) }.each do |key|
            rest = (variables[key] + separator).gsub(ours + separator, "").chomp(separator)
            rest.empty? ? variables.delete(key) : variables[key] = rest
          end
        end
      end
    end

    def wants_file?(file)
      @plan["files"].nil? || @plan["files"].include?(file)
    end

    # A name that is not exact errs towards running more.
    def wants?(file, name)
      return wants_file?(file) if @plan["tests"].nil?

      own = letters(name)
      @plan["tests"].any? do |test|
        given = letters(test["name"])
        [nil, file].include?(test["file"]) && (own.include?(given) || given.end_with?(letters(name.split(" > ").last)))
      end
    end

    def stops?
      @fails_fast && @red
    end

    def test(key, (file, name), outcome, message = "")
      @red ||= %w[failed errored].include?(outcome)
      record("test", key: key, file: file, name: name, outcome: outcome, message: message)
    end

    def load_error(file, error)
      record("load-error", file: file, message: ProofrunProbe.describe(error))
    end

    def record(kind, fields = {})
      # A child that a test forked must not speak for the run.
      return unless Process.pid == @pid

      pairs = { kind: kind }.merge(fields).map { |key, value| "\"#{key}\":\"#{escape(value)}\"" }
      @file.syswrite("{#{pairs.join(',')}}\n")
    end

    def finish(unrun = 0)
      record("gap", message: "stopped with #{unrun} of its tests still to run") if unrun.positive?
      foreign_files.each { |file| record("foreign", file: file) }
      record("end")
    end

    private

    # The project's own files, where an installed copy was loaded in their place.
    def foreign_files
      $LOADED_FEATURES.select do |file|
        inner = file[%r{/gems/[^/]+/(lib/.+\.rb)\z}, 1]
        twin = inner && File.join(@plan["root"], inner)
        twin && File.file?(twin) && !$LOADED_FEATURES.include?(twin)
      end
    end

    def letters(text)
      ProofrunProbe.text(text).gsub(/[^[:alnum:]]/, "")
    end

    def escape(value)
      ProofrunProbe.text(value)[0, MESSAGE_LIMIT].gsub(/["\\\x00-\x1f]/) { |letter| format('\u%04x', letter.ord) }
    end

    def read_plan
      parse(File.read(File.join(WORK, "plan.json"), encoding: "UTF-8").scan(/"(?:\\.|[^"\\])*"|[\[\]{}]|[\w.+-]+/))
    end

    def parse(tokens)
      case (token = tokens.shift)
      when "[", "{"
        items = []
        items << parse(tokens) until ["]", "}"].include?(tokens.first)
        tokens.shift == "]" ? items : items.each_slice(2).to_h
      when /\A"/ then token[1..-2].gsub(/\\(u\h{4}|.)/) { |code| "\"#{code}\"".undump }
      end
    end
  end

  class << self
    attr_reader :session

    def start(runner)
      @session = Session.new(runner)
    end

    def text(value)
      value.to_s.dup.force_encoding("UTF-8").scrub
    end

    def describe(error)
      "#{error.class}: #{text(error.message).strip}"
    end

    def real(path)
      (@real ||= {})[path] ||= text(File.exist?(path) ? File.realpath(path) : File.expand_path(path))
    end

    def source_line(file, number)
      lines = (@lines ||= {})[file] ||= File.file?(file) ? File.binread(file).lines : []
      text(lines[number - 1])
    end

    # Tells code with hit markers which test is running, here and in child processes.
    def announce(place)
      value = place.join("\t").delete("\0")[0, 4000]
      Thread.current.thread_variable_set(:proofrun_test, value)
      ENV["PROOFRUN_TEST"] = $proofrun_test = value
      yield
    ensure
      Thread.current.thread_variable_set(:proofrun_test, nil)
      ENV["PROOFRUN_TEST"] = $proofrun_test = nil
    end
  end

  if WORK
    require_relative "proofrun_probe/on_rspec"
    require_relative "proofrun_probe/on_minitest"
    name_of = Module.instance_method(:name)
    watched = OnRSpec::HOOKS.merge(OnMinitest::HOOKS)
    TracePoint.trace(:class) { |opened| watched.delete(name_of.bind(opened.self).call)&.call(opened.self) }
  end
end
