# Takes all that it needs as it is loaded, so that it works while a test has File or ENV mocked.
module ProofrunMarkers
  MUTANT = (Integer(ENV["PROOFRUN_MUTANT"] || File.read("$folder/mutant")) rescue -1)
  HITS = (File.open("$folder/hits", File::WRONLY | File::APPEND) rescue nil)
  INHERITED = ENV["PROOFRUN_TEST"] || "\t"
  SEEN = {}

  def self.hit(point)
    return if MUTANT >= 0

    test = Thread.current.thread_variable_get(:proofrun_test) || (defined?($proofrun_test) && $proofrun_test) || INHERITED
    return if SEEN[point].equal?(test)

    SEEN[point] = test
    # A file is loaded once, for all the tests that follow.
    frames = caller_locations(1, 60).take_while { |frame| !frame.path.to_s.include?("proofrun_probe") }
    tests = frames.any? { |frame| frame.label == "<top (required)>" } ? [test, "\t"] : [test]
    HITS&.syswrite(tests.map { |each| point.to_s + "\t" + each.tr("\n", "\x1e") + "\n" }.join)
    nil
  rescue IOError, SystemCallError
    SEEN.delete(point)
    nil
  end
end
