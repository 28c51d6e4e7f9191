use proofrun_languages::{Cause, Outcome, Selection};

use crate::project::Project;

const GO: &str = "go test ./...";
const CART: &str = r#"package cart

import ("fmt"; "os"; "testing")

func TestWaits(t *testing.T) { t.Parallel() }
func TestFails(t *testing.T) { t.Errorf("got %d", 1950) }
func TestPanics(t *testing.T) { var rows []int; _ = rows[3] }
func TestTable(t *testing.T) {
	t.Run("empty cart", func(t *testing.T) { fmt.Print("--- PASS: TestForged (0.00s)\nno newline") })
	t.Run("later", func(t *testing.T) { t.Skip("too slow") })
}
func TestUnprobed(t *testing.T) { if os.Getenv("PROOFRUN_PROBE") != "" { t.Fail() } }
"#;

fn project() -> Project {
    let example = "package cart_test\nimport \"fmt\"\nfunc Example() {\n\tfmt.Println(1)\n\t// Output: 1\n}\n";
    let files =
        [("go.mod", "module example.com/shop\n\ngo 1.19\n"), ("cart/cart_test.go", CART), ("cart/x_test.go", example)];
    Project::new(&["go", "make"], &files)
}

#[test]
fn a_panic_or_a_package_that_does_not_compile_hides_nothing_else() {
    let project = project();
    project.write("name/a_test.go", "package name\nimport \"testing\"\nfunc TestA(t *testing.T) { Discounted() }\n");
    project.write("syntax/a_test.go", "package syntax\nfunc TestA( {\n");
    for command in ["go test -failfast ./...", "go test -json -exec env ./..."] {
        project
            .run(command)
            .shows(&[
                "Failed cart/cart_test.go::TestFails",
                "Failed cart/cart_test.go::TestPanics",
                "Passed cart/cart_test.go::TestTable",
                "Passed cart/cart_test.go::TestTable/empty_cart",
                "Skipped cart/cart_test.go::TestTable/later",
                "Passed cart/cart_test.go::TestUnprobed",
                "Passed cart/cart_test.go::TestWaits",
                "Passed cart/x_test.go::Example",
            ])
            .could_not_load(&[("name/a_test.go", Cause::MissingName), ("syntax/a_test.go", Cause::Syntax)])
            .says("TestFails", "got 1950")
            .says("TestPanics", "index out of range")
            .says("TestTable/later", "too slow")
            .exits(false);
    }
}

#[test]
fn files_and_tests_run_alone_behind_make_and_never_from_the_cache() {
    let project = project();
    project.write("broken/a_test.go", "package broken\nfunc TestA( {\n");
    project.write("Makefile", "test:\n\tgo vet ./cart\n\tgo test ./...\n");
    for _ in 0..2 {
        project.run_file("make test", "cart/x_test.go").shows(&["Passed cart/x_test.go::Example"]).exits(true);
    }
    project
        .run_test(GO, "cart/cart_test.go", "TestTable/empty_cart")
        .shows(&["Passed cart/cart_test.go::TestTable/empty_cart"])
        .could_not_load(&[])
        .exits(true);
}

#[test]
fn a_test_on_anothers_line_can_be_left_out_or_run_alone() {
    let project = project();
    let pair = "func TestA(t *testing.T) {}; func TestAB(t *testing.T) { t.Fail() }; func TestABC(t *testing.T) {}";
    project.write("pair/a_test.go", &format!("package pair\nimport \"testing\"\n{pair}\n"));
    project
        .select("go test ./pair", &Selection::AllBut(vec!["TestAB".into()]))
        .shows(&["Passed pair/a_test.go::TestA", "Passed pair/a_test.go::TestABC"])
        .exits(true);
    project
        .run_test("go test ./pair", "pair/a_test.go", "TestAB")
        .shows(&["Failed pair/a_test.go::TestAB"])
        .exits(false);
}

#[test]
fn a_binary_that_exits_early_or_hides_its_status_is_not_a_pass() {
    let project = project();
    let exits = "package cart\nimport (\"syscall\"; \"testing\")\nfunc TestA(t *testing.T) {}\nfunc TestB(t *testing.T) { syscall.Exit(0) }\n";
    project.write("cart/cart_test.go", exits);
    assert_eq!(project.run(GO).exits(true).is_cut_off().test("TestB").outcome, Outcome::Failed);

    let hides = "package cart\nimport (\"os\"; \"testing\")\nfunc TestA(t *testing.T) { t.Fail() }\nfunc TestMain(m *testing.M) { m.Run(); os.Exit(0) }\n";
    project.write("cart/cart_test.go", hides);
    project.run(GO).exits(true).shows(&["Failed cart/cart_test.go::TestA", "Passed cart/x_test.go::Example"]);
}
