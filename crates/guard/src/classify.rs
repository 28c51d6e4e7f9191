//! Tells from its path what part a file plays.

use proofrun_languages::ecosystem::{Ecosystem, matches};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// Code that ships. It may still hold doctests or a `#[cfg(test)]` module.
    Source,
    /// A file in which a runner looks for tests.
    Test,
    /// Code that only tests use: helpers, fixtures, mocks and set-up files. Also tests in a language that is not parsed.
    Support,
    /// Data that tests read: expected output, snapshots and sample input.
    Golden,
    /// A manifest, or the configuration of a runner, linter, type checker or proofrun.
    Settings,
    Other,
}

impl Kind {
    /// Whether the file is part of the test suite, rather than of what the suite tests.
    pub fn is_suite(self) -> bool {
        matches!(self, Self::Test | Self::Support | Self::Golden)
    }
}

const TEST_FOLDERS: &[&str] =
    &["test", "tests", "__tests__", "__test__", "unittests", "unit_tests", "integration_tests"];
/// These names are also given to shipped code and to prose, so they count only at the top of a project.
const TOP_TEST_FOLDERS: &[&str] = &["spec", "specs", "e2e", "testing", "testsuite", "t"];
const SUPPORT_FOLDERS: &[&str] = &["__mocks__", "__fixtures__"];
const DATA_FOLDERS: &[&str] = &[
    "testdata",
    "test_data",
    "test-data",
    "test_fixtures",
    "test-fixtures",
    "__snapshots__",
    "tap-snapshots",
    "__image_snapshots__",
];
const HELPER_FOLDERS: &[&str] = &["helper", "helpers", "support", "utils", "util", "common", "mocks", "setup"];
const FIXTURE_FOLDERS: &[&str] = &["fixture", "fixtures", "golden", "goldens", "snapshots", "expected"];
const GOLDEN_ENDINGS: &[&str] = &[".snap", ".snapshot", ".golden", ".ambr"];
/// Each language adds its own settings, and its own files that no test reads.
const SETTINGS: &[&str] =
    &["proofrun.toml", "Makefile", "makefile", "GNUmakefile", "justfile", "Justfile", "codecov.y*", ".codecov.y*"];
const HOUSEKEEPING: &[&str] =
    &["readme*", "license*", ".git*", ".editorconfig*", ".ds_store*", "*.lock", "*-lock.json"];

/// What the path alone says. [`crate::Change::kind`] also looks at what a run reported, and at who reads the file.
pub fn classify(path: &str) -> Kind {
    classify_in(path, None)
}

/// Whether the file is code, in a language that is parsed or not.
pub(crate) fn is_code(path: &str) -> bool {
    Ecosystem::of(path).is_some()
}

/// Whether the file is in a folder such as `support` or `test-kit` at the top of the repository.
pub(crate) fn is_in_helper_folder(path: &str) -> bool {
    path.split_once('/').is_some_and(|(folder, _)| HELPER_FOLDERS.contains(&folder) || folder.starts_with("test"))
}

/// The words of a name in lower case: `Shop.UnitTests` and `shop_unit-tests` have the same three.
pub(crate) fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for (letter, before) in name.chars().zip([' '].into_iter().chain(name.chars())) {
        spaced.extend((letter.is_uppercase() && before.is_lowercase()).then_some(' '));
        spaced.push(if letter.is_alphanumeric() { letter.to_ascii_lowercase() } else { ' ' });
    }
    spaced.split_whitespace().map(String::from).collect()
}

/// Where among a file's folders the tests start.
fn suite_folder(folder: &str, name: &str) -> Option<usize> {
    let folders: Vec<&str> = folder.split('/').collect();
    let (parsed, code) = (Ecosystem::parsing(name).is_some(), is_code(name));
    let layout = Ecosystem::all().find_map(|it| it.paths.layout?(&folders));
    let by_name = (0..layout.map_or(folders.len(), |(at, _)| at)).find(|at| {
        let (lower, below) = (folders[*at].to_ascii_lowercase(), &folders[at + 1..]);
        let ends_in = |ends: &[&str]| {
            ends.iter().any(|end| lower.ends_with(end))
                && words(folders[*at]).last().is_some_and(|last| ends.contains(&last.as_str()))
        };
        // A package may be called `tokio-test` or `api-spec`, and then has its own `src`.
        let is_package = below.iter().any(|inner| ["src", "lib"].contains(inner)) || folders[..*at].contains(&"main");
        let is_fixture = below.iter().any(|inner| FIXTURE_FOLDERS.contains(inner));
        TEST_FOLDERS.contains(&lower.as_str())
            || (*at == 0 && (code || is_fixture) && TOP_TEST_FOLDERS.contains(&lower.as_str()))
            || (!is_package && ends_in(&["tests"]))
            || (!is_package && code && !parsed && ends_in(&["test", "specs"]))
            || (lower == "spec"
                && Ecosystem::lists(|it| it.paths.in_spec_folders, name)
                && !folders[..*at].contains(&"lib"))
    });
    by_name.or(layout.filter(|(_, is_for_tests)| *is_for_tests).map(|(at, _)| at))
}

/// `suite` is the place of a folder of the path that is known to be for tests.
pub(crate) fn classify_in(path: &str, suite: Option<usize>) -> Kind {
    let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
    let folders: Vec<String> = folder.split('/').map(str::to_ascii_lowercase).collect();
    let has = |names: &[&str], from: usize| folders[from..].iter().any(|folder| names.contains(&folder.as_str()));
    let suite = suite.or_else(|| suite_folder(folder, name));
    let in_fixtures = suite.is_some_and(|at| has(FIXTURE_FOLDERS, at));

    if suite.is_none() && folders.iter().any(Ecosystem::is_package_folder) {
        return Kind::Other;
    }
    if has(DATA_FOLDERS, 0) || GOLDEN_ENDINGS.iter().any(|ending| name.ends_with(ending)) {
        return Kind::Golden;
    }
    let is_settings = SETTINGS.iter().any(|it| matches(it, name)) || Ecosystem::lists(|it| it.paths.settings, path);
    if is_settings && !in_fixtures {
        return Kind::Settings;
    }
    let Some(Ecosystem { paths, .. }) = Ecosystem::parsing(name) else {
        return match (suite.is_some() || has(SUPPORT_FOLDERS, 0), is_code(name)) {
            (true, true) => Kind::Support,
            (false, true) if has_test_word(name) && !has(&["main"], 0) => Kind::Support,
            (true, false) if is_housekeeping(name) => Kind::Other,
            (true, false) => Kind::Golden,
            (false, true) => Kind::Source,
            (false, false) => Kind::Other,
        };
    };
    if paths
        .is_test
        .is_some_and(|is_test| is_test(name.rsplit_once('.').map_or(name, |(stem, _)| stem), suite.is_some()))
    {
        return Kind::Test;
    }
    if Ecosystem::lists(|it| it.paths.setup, name) || has(SUPPORT_FOLDERS, 0) {
        return Kind::Support;
    }
    let Some(at) = suite else { return Kind::Source };
    let stem = name.split('.').next().unwrap_or(name);
    let helper = has(HELPER_FOLDERS, at) || HELPER_FOLDERS.contains(&stem) || name.starts_with('_');
    let is_run = paths.runs_whole_folders && !Ecosystem::lists(|it| it.paths.never_tests, name);
    if is_run && !helper && !in_fixtures { Kind::Test } else { Kind::Support }
}

/// Files that sit in a test folder without any test reading them.
pub(crate) fn is_housekeeping(name: &str) -> bool {
    let lower = name.to_ascii_lowercase();
    HOUSEKEEPING.iter().any(|it| matches(it, &lower)) || Ecosystem::lists(|it| it.paths.housekeeping, &lower)
}

/// Whether code that is not parsed has a test's name: `CartTest.java`, `cart_spec.rb`, `test_cart.c`, `cart.t`. A shell
/// script that is so named is more often the command that starts the tests.
fn has_test_word(name: &str) -> bool {
    match words(name).iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [.., "sh" | "bash"] => false,
        [.., "t" | "bats"] | ["test" | "tests", ..] | [.., "test" | "tests" | "unittest", _] => true,
        [_, .., "spec" | "specs", _] => true,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn real_layouts_are_told_apart() {
        let cases: &[(Kind, &[&str])] = &[
            (Kind::Source, &["cart.py", "src/pkg/testing.py", "pkg/testing/asserts.py", "src/lib.rs", "lib/latest.js"]),
            (Kind::Source, &["src/spec/parse.ts", "contest.go", "src/fast.c", "Cart.psm1"]),
            (Kind::Test, &["tests/test_a.py", "src/foo/tests/test_a.py", "app/tests.py", "a_test.go", "test.js"]),
            (Kind::Test, &["src/a/tests.rs", "tests/cli/run.rs", "src/__tests__/a.tsx", "a.spec.ts", "test/a.mjs"]),
            (Kind::Test, &["Tests/Cart.Tests.ps1", "spec/cart.js", "spec/cart_spec.rb", "tests/CartTest.php"]),
            (Kind::Support, &["conftest.py", "tests/__init__.py", "tests/support.py", "src/__mocks__/fs.js"]),
            (Kind::Support, &["tests/common/mod.rs", "test/helpers.js", "test/fixtures/app.js", "jest.setup.ts"]),
            (Kind::Support, &["spec/cart_spec.lua", "api/spec/support/db.rb", "t/cart.t", "t/lib/Db.pm", "lib/cart.t"]),
            (Kind::Support, &["Shop.Tests/Cart.cs", "Shop.UnitTest/Cart.cs", "src/CartTest.kt"]),
            (Kind::Test, &["e2e-tests/cart.js", "src/test/java/CartTest.java", "src/integrationTest/java/CartIT.java"]),
            (Kind::Source, &["src/main/java/shop/test/SpeedTest.java"]),
            (Kind::Test, &["test_cart.c", "tests/cart.cpp"]),
            (Kind::Source, &["Contests/Latest.cs", "tokio-test/src/io.rs", "ui/SpeedTest/index.tsx", "app/t/page.tsx"]),
            (Kind::Source, &["lib/spec.rb", "run_tests.sh", "src/main/java/abTest/Split.java"]),
            (Kind::Golden, &["spec/fixtures/cart.json", "Shop.Tests/cart.json"]),
            (Kind::Golden, &["tests/data/label.txt", "pkg/testdata/in.go", "src/snapshots/a__b.snap"]),
            (Kind::Golden, &["test/fixtures/app/package.json", "src/__snapshots__/a.test.js.snap"]),
            (Kind::Settings, &["pytest.ini", "web/package.json", "tests/tsconfig.json", ".cargo/config.toml"]),
            (Kind::Other, &["README.md", "tests/README.md", "spec/design.md", "data/rates.csv"]),
        ];
        for (kind, paths) in cases {
            for path in *paths {
                assert_eq!(classify(path), *kind, "{path}");
            }
        }
    }
}
