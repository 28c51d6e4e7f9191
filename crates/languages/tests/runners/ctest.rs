//! The real CTest, over GoogleTest, Catch2 and plain programs.

use proofrun_languages::Cause;

use crate::project::Project;

const BUILD: &str = "cmake -S . -B build && cmake --build build && ctest --test-dir build";
const CTEST: &str = "cd build && ctest --stop-on-failure --repeat until-pass:2";

fn project(lists: &str, files: &[(&str, &str)]) -> Project {
    let project = Project::new(&["cmake", "c++"], files);
    project.write("CMakeLists.txt", &format!("cmake_minimum_required(VERSION 3.21)\nenable_testing()\n{lists}"));
    project
}

const GOOGLE: &str = r#"#include <gtest/gtest.h>
TEST(Cart, Adds) { EXPECT_EQ(1 + 1, 2); }
TEST(Cart, Rounds) { EXPECT_EQ(1950, 1500); }
TEST(Cart, DISABLED_Later) {}
TEST(Cart, Unsure) { GTEST_SKIP(); }
struct Tax : testing::TestWithParam<int> {};
TEST_P(Tax, IsLow) { EXPECT_LT(GetParam(), 5); }
INSTANTIATE_TEST_SUITE_P(Rates, Tax, testing::Values(1, 9));
TEST(Till, Leaves) { if (getenv("LEAVE")) exit(0); }
"#;

#[test]
fn googletest_gives_the_same_results_discovered_whole_or_by_itself() {
    let lists = "project(shop CXX)\nfind_package(GTest REQUIRED)\ninclude(GoogleTest)\nadd_executable(t t/cart.cpp)\n\
                 target_link_libraries(t GTest::gtest_main)\nif(WHOLE)\nadd_test(all t)\nelse()\ngtest_discover_tests(t)\nendif()";
    let project = project(lists, &[("t/cart.cpp", GOOGLE)]);
    let all = [
        "Passed t/cart.cpp::Cart.Adds",
        "Skipped t/cart.cpp::Cart.Later",
        "Failed t/cart.cpp::Cart.Rounds",
        "Skipped t/cart.cpp::Cart.Unsure",
        "Passed t/cart.cpp::Tax.IsLow[Rates/0]",
        "Failed t/cart.cpp::Tax.IsLow[Rates/1]",
        "Passed t/cart.cpp::Till.Leaves",
    ];
    for build in [BUILD.into(), BUILD.replace("-S", "-DWHOLE=ON -S")] {
        project.run(&build).shows(&all).says("Cart.Rounds", "1950").exits(false);
        project.run(CTEST).shows(&all);
        let one = project.run_test(&format!("{CTEST} -V"), "t/cart.cpp", "Adds");
        assert!(!one.shows(&all[..1]).log.contains("FAILED"), "{}", one.log);
        project.run(&format!("export LEAVE=1; {CTEST}")).says("Till.Leaves", "ended in the middle");
    }
    project.run("build/t").shows(&all);
}

#[test]
fn a_plain_program_is_one_test_and_keeps_its_arguments() {
    let lists = r#"project(shop C)
        add_executable(test_cart tests/test_cart.c)
        add_test(NAME cart COMMAND test_cart "a;b" "" "$x\"")
        add_test(NAME crashes COMMAND test_cart)
        add_test(NAME gone COMMAND no-such-program)
        set_tests_properties(gone PROPERTIES WILL_FAIL ON)
        add_test(NAME off COMMAND test_cart)
        set_tests_properties(off PROPERTIES DISABLED ON)"#;
    let main = "#include <assert.h>\n#include <string.h>\nint main(int n, char **v) { assert(n == 4 && !strcmp(v[3], \"$x\\\"\")); }\n";
    let mut project = project(lists, &[("tests/test_cart.c", main)]);
    project.run(BUILD).shows(&[
        "Failed gone",
        "Passed tests/test_cart.c::cart",
        "Failed tests/test_cart.c::crashes",
        "Skipped tests/test_cart.c::off",
    ]);
    project.fails_fast = true;
    assert_eq!(project.run(CTEST).report.tests.len(), 2);
    project.write("tests/test_cart.c", "int main(void) { return total; }\n");
    project.run(BUILD).is_cut_off().could_not_load(&[("tests/test_cart.c", Cause::MissingName)]);
}

#[test]
#[ignore = "slow: run by scripts/test-languages"]
fn catch2_gives_a_result_for_each_case() {
    let tests = r#"#define CATCH_CONFIG_MAIN
#include <catch2/catch.hpp>
TEST_CASE("adds <two>, \"ok\"", "[cart]") { SECTION("one") { CHECK(1 == 1); } }
TEST_CASE("rounds") { int got = 1950; puts("<raw"); REQUIRE(got == 1500); }
TEST_CASE("unsure", "[!mayfail]") { CHECK(false); }
"#;
    let lists = "project(shop CXX)\nfind_package(Catch2 REQUIRED)\ninclude(Catch)\nadd_executable(t t/cart.cpp)\n\
                 if(WHOLE)\nadd_test(all t)\nelse()\ncatch_discover_tests(t)\nendif()";
    let project = project(lists, &[("t/cart.cpp", tests)]);
    let all = ["Passed t/cart.cpp::adds <two>, \"ok\"", "Failed t/cart.cpp::rounds", "Skipped t/cart.cpp::unsure"];
    for build in [BUILD.into(), BUILD.replace("-S", "-DWHOLE=ON -S")] {
        project.run(&build).shows(&all).says("rounds", "1950 (0x79e) == 1500");
        project.run_test(CTEST, "t/cart.cpp", "rounds").shows(&all[1..2]);
    }
}
