use proofrun_languages::{Cause, Outcome};

use crate::project::Project;

const SPEC: &str = r#"RSpec.describe Array, ".new" do
  it("adds") { expect(ENV["PROOFRUN_TEST"]).to end_with("cart_spec.rb\tArray.new > adds") }
  it("fails") { expect(1950).to eq(2) }
  xit("waits") { }
  it { expect(ENV.to_h.values_at("PROOFRUN_PROBE", "RUBYOPT").join).not_to match(/work|proofrun/) }
  context "when broken" do
    before { raise "no shelf" }
    it("is é") { }
  end
end
"#;

const MINITEST: &str = r#"require "minitest/autorun"
class CartTest < Minitest::Test
  def self.test(title, &body) = define_method("test_#{title.tr(' ', '_')}", &body)
  def test_fails = assert_equal(2, 1950)
  def test_waits = skip("too slow")
  test("adds up") { assert_match(/cart_test.rb\tCartTest > adds up/, ENV["PROOFRUN_TEST"]) }
end
describe "Shelf" do
  describe "when broken" do
    before { raise "no shelf" }
    it("holds") { }
  end
end
"#;

fn rspec() -> Project {
    let other = "RSpec.describe('Other') { it('passes') { } }\n";
    Project::new(&["rspec", "bundle"], &[("spec/cart_spec.rb", SPEC), ("spec/other_spec.rb", other)])
}

fn minitest() -> Project {
    let rakefile = "require 'rake/testtask'\nRake::TestTask.new { |t| t.pattern = 'test/*_test.rb' }\n";
    Project::new(&["ruby", "rake"], &[("test/cart_test.rb", MINITEST), ("Rakefile", rakefile)])
}

#[test]
fn rspec_behind_bundler_shows_each_example_although_a_file_does_not_load() {
    let project = rspec();
    project.write("Gemfile", "gem 'rspec'\n");
    project.write("spec/a_spec.rb", "RSpec.describe Discount do\nend\n");
    project.write("spec/b_spec.rb", "RSpec.describe 'b' do\n");
    project
        .run("bundle exec rspec --fail-fast --order rand")
        .shows(&[
            "Passed spec/cart_spec.rb::Array.new > adds",
            "Failed spec/cart_spec.rb::Array.new > fails",
            r#"Passed spec/cart_spec.rb::Array.new > it > expect(ENV.to_h.values_at("PROOFRUN_PROBE", "RUBYOPT").join).not_to match(/work|proofrun/)"#,
            "Skipped spec/cart_spec.rb::Array.new > waits",
            "Errored spec/cart_spec.rb::Array.new > when broken > is é",
            "Passed spec/other_spec.rb::Other > passes",
        ])
        .could_not_load(&[("spec/a_spec.rb", Cause::MissingName), ("spec/b_spec.rb", Cause::Syntax)])
        .says("Array.new > fails", "1950")
        .exits(false);
}

#[test]
fn rspec_runs_a_file_or_an_example_alone_and_can_stop_at_a_failure() {
    let mut project = rspec();
    project.run_file("rspec", "spec/other_spec.rb").shows(&["Passed spec/other_spec.rb::Other > passes"]).exits(true);
    project
        .run_test("rspec", "spec/cart_spec.rb", "adds")
        .shows(&["Passed spec/cart_spec.rb::Array.new > adds"])
        .exits(true);
    project.fails_fast = true;
    assert_eq!(project.run("rspec").exits(false).is_cut_off().report.tests.len(), 2);
}

#[test]
fn an_rspec_that_exits_early_or_only_lists_is_not_a_pass() {
    let project = rspec();
    assert!(!project.run("rspec --dry-run").exits(true).is_green());
    project.write("spec/cart_spec.rb", "RSpec.describe('Cart') { it('leaves') { exit } }\n");
    assert_eq!(project.run("rspec").exits(true).is_cut_off().test("Cart > leaves").outcome, Outcome::Failed);
}

#[test]
fn minitest_behind_rake_shows_each_test_although_a_file_does_not_load() {
    let project = minitest();
    project.write("test/a_test.rb", "require 'discount'\n");
    project
        .run("rake test")
        .shows(&[
            "Passed test/cart_test.rb::CartTest > adds up",
            "Failed test/cart_test.rb::CartTest > test_fails",
            "Skipped test/cart_test.rb::CartTest > test_waits",
            "Errored test/cart_test.rb::Shelf > when broken > holds",
        ])
        .could_not_load(&[("test/a_test.rb", Cause::MissingName)])
        .says("CartTest > test_fails", "1950")
        .exits(false);
    project.run("ruby test/a_test.rb").could_not_load(&[("test/a_test.rb", Cause::MissingName)]).exits(false);
    project
        .run_test("rake test", "test/cart_test.rb", "adds up")
        .shows(&["Passed test/cart_test.rb::CartTest > adds up"])
        .exits(true);
}

#[test]
fn a_minitest_that_is_stopped_is_not_a_pass() {
    let mut project = minitest();
    let stops = "require 'minitest/autorun'\nclass T < Minitest::Test\n  def test_a = raise(Interrupt)\nend\n";
    project.write("test/stop_test.rb", stops);
    project.run("RUBYOPT=-w ruby test/stop_test.rb").is_cut_off().test("T > test_a");
    project.fails_fast = true;
    assert!(project.run("ruby test/cart_test.rb").exits(false).is_cut_off().report.tests.len() < 4);
}
