use expect_test::expect;

use crate::project::Project;

const SOURCE: &str = r#"# frozen_string_literal: true
module Prices
  RATES = { "light" => 270 }.freeze

  def self.postage(grams)
    raise ArgumentError, "too light" if grams.negative?
    if grams > 500
      690
    elsif grams == 7
      warn "unlucky"
      -1.abs
    else
      RATES.fetch "light"
    end
  end

  def self.label(name) = name * 2

  def self.note(lines)
    lines.each { |line| line << "!" }
    <<~TEXT
      #{lines.first}
    TEXT
  rescue NoMethodError
    nil
  end
end
__END__
data
"#;

const TESTS: &str = r#"require "./prices"
ENV["PROOFRUN_TEST"] = $proofrun_test = "check.rb\tpostage"
exit 1 unless Prices.postage(500) == 270 && Prices.postage(501) == 690
$proofrun_test = "check.rb\tnote"
exit 1 unless Prices.note([+"a"]) == "a!\n" && Prices.label("a")
"#;

#[test]
fn a_module_keeps_its_values_and_names_its_tests() {
    let project = Project::new("prices.rb", SOURCE, &[("check.rb", TESTS)]);
    expect![[r#"
        - -: {3}
        check.rb note: {17, 19, 20, 21}
        check.rb postage: {5, 6, 7, 8, 9, 13}
        unrun: {11, 25}
    "#]]
    .assert_eq(&project.hits("ruby -w check.rb"));
    expect![[r#"
        caught 5: def self.postage(grams) nil
        caught 17: def self.label(name) = nil
        caught 19: def self.note(lines) nil
        caught 3: RATES = { "light" => 269 }.freeze
        caught 6: raise ArgumentError, "too light" if !grams.negative?
        caught 7: if grams >= 500
        caught 8: 689
        caught 9: elsif grams != 7
        missed 11: nil
        caught 13: nil
        caught 17: def self.label(name) = name / 2
        caught 20: nil
    "#]]
    .assert_eq(&project.mutants("ruby --disable-gems check.rb"));
}
