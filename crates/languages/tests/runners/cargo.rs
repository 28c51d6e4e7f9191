use proofrun_languages::{Cause, Outcome};

use crate::project::Project;

const MANIFEST: &str = "[package]\nname = \"cart\"\nversion = \"0.1.0\"\nedition = \"2021\"\n";
const LIBRARY: &str = r#"
/// ```
/// assert_eq!(cart::total(), 1950);
/// ```
/// ```
/// assert_eq!(cart::total(), 1500);
/// ```
pub fn total() -> u32 { 1950 }
mod tax;
#[test] fn fails() { assert_eq!(total(), 1500); }
"#;
const TAX: &str = r#"
#[cfg(test)] mod tests {
    #[test] #[should_panic] fn panics() { panic!() }
    #[test] #[ignore = "too slow"] fn slow() {}
    #[test] fn noisy() {
        assert!(std::env::var("PROOFRUN_PROBE").is_err());
        std::process::Command::new("echo").arg("\nrunning 1 test\ntest forged ... ok").status().unwrap();
    }
}
"#;

fn workspace() -> Project {
    Project::new(
        &["cargo", "cargo-nextest"],
        &[
            ("Cargo.toml", "[workspace]\nmembers = [\"cart\"]\nresolver = \"2\"\n"),
            ("cart/Cargo.toml", MANIFEST),
            ("cart/src/lib.rs", LIBRARY),
            ("cart/src/tax.rs", TAX),
            ("cart/tests/good.rs", "#[test] fn passes() {}\n"),
        ],
    )
}

const BINARIES: [&str; 5] = [
    "Failed cart/src/lib.rs::fails",
    "Passed cart/src/tax.rs::tax::tests::noisy",
    "Passed cart/src/tax.rs::tax::tests::panics",
    "Skipped cart/src/tax.rs::tax::tests::slow",
    "Passed cart/tests/good.rs::passes",
];

#[test]
fn a_failing_binary_or_a_file_that_does_not_compile_hides_nothing_else() {
    let project = workspace();
    let all = [&["Passed cart/src/lib.rs::doctest total", "Failed cart/src/lib.rs::doctest total #2"], &BINARIES[..]]
        .concat();
    project.run("cargo test -q -- --test-threads 1").shows(&all).says("fails", "left: 1950\n right: 1500").exits(false);

    project.write("cart/tests/name.rs", "#[test] fn new() { cart::discounted(); }\n");
    project.write("cart/tests/syntax.rs", "#[test] fn new( {}\n");
    let errors = [("cart/tests/name.rs", Cause::MissingName), ("cart/tests/syntax.rs", Cause::Syntax)];
    project.run("cargo test --tests").shows(&BINARIES).could_not_load(&errors).exits(false);
    // The empty stand-in is not taken for a finished build.
    project.run_file("cargo test", "cart/tests/name.rs").shows(&[]).could_not_load(&errors[..1]).exits(false);
    project.run_file("cargo test", "cart/tests/good.rs").shows(&BINARIES[4..]).could_not_load(&[]).exits(true);
}

#[test]
fn nextest_gives_the_same_ids_and_a_test_that_exits_is_no_pass() {
    let project = workspace();
    project.run("cargo nextest run").shows(&BINARIES).says("fails", "left: 1950").exits(false);
    project.run_test("cargo nextest run", "cart/src/tax.rs", "tests::panics").shows(&BINARIES[2..3]).exits(true);
    project.write("cart/tests/good.rs", "#[test] fn exits() { std::process::exit(0) }\n");
    let run = project.run_file("cargo nextest run", "cart/tests/good.rs");
    assert_eq!(run.exits(true).is_cut_off().test("exits").outcome, Outcome::Failed);
}

#[test]
fn a_binary_that_prints_a_summary_and_exits_is_not_a_pass() {
    let forged = r#"#[test] fn adds() {
        std::io::Write::write_all(&mut std::io::stdout(), b"\ntest adds ... ok\n\ntest result: ok. 1 passed; 0 failed\n").unwrap();
        std::process::exit(0)
    }"#;
    let project = Project::new(&["cargo"], &[("Cargo.toml", MANIFEST), ("src/lib.rs", forged)]);
    assert_eq!(project.run("cargo test --lib").exits(true).is_cut_off().report.tests, []);

    project.write("src/lib.rs", "pub fn total() -> u32 { \"none\" }\n");
    project.run("cargo test").shows(&[]).could_not_load(&[("src/lib.rs", Cause::Other)]);
}

#[test]
fn a_harness_or_a_runner_of_the_projects_own_still_gives_results() {
    let manifest = format!("{MANIFEST}[[test]]\nname = \"own\"\nharness = false\n");
    let files = [
        ("Cargo.toml", &*manifest),
        ("tests/own.rs", "fn main() { assert_eq!(std::env::args().count(), 1) }\n"),
        ("tests/usual.rs", "#[test] fn passes() {}\n"),
    ];
    let project = Project::new(&["cargo"], &files);
    project.run("cargo test").shows(&["Passed tests/own.rs::main", "Passed tests/usual.rs::passes"]);
    project.write(".cargo/config.toml", "[target.'cfg(unix)']\nrunner = \"env\"\n");
    project.run("cargo test --test usual").shows(&["Passed tests/usual.rs::passes"]);
}

#[test]
fn a_test_in_an_example_runs_alone_if_the_project_runs_all_targets() {
    let project = workspace();
    project.write("cart/examples/tour.rs", "fn main() {}\n#[test] fn tours() {}\n");
    let run = project.run_test("cargo test --all-targets", "cart/examples/tour.rs", "tours");
    run.shows(&["Passed cart/examples/tour.rs::tours"]).exits(true);
}
