//! Tells from its path what part a file plays.

use crate::syntax::Language;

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
/// The endings of code in languages that are not parsed.
const OTHER_CODE: &str = "c cc cpp cxx h hh hpp m mm cs fs vb java kt kts scala groovy clj cljs cljc rb php pl pm t sh bash zsh \
    bats swift dart lua ex exs erl hs ml r jl zig nim cr d sol pyx vue svelte astro elm coffee tcl";

const SETTINGS: &[&str] = &[
    "proofrun.toml",
    "pyproject.toml",
    "pytest.ini",
    ".pytest.ini",
    "pytest.toml",
    ".pytest.toml",
    "tox.ini",
    "setup.cfg",
    "noxfile.py",
    "mypy.ini",
    ".mypy.ini",
    "pyrightconfig.json",
    "ruff.toml",
    ".ruff.toml",
    ".flake8",
    ".pylintrc",
    "pylintrc",
    ".coveragerc",
    ".coveragerc.toml",
    "package.json",
    "bunfig.toml",
    "biome.json",
    "biome.jsonc",
    "mocha.opts",
    ".eslintignore",
    ".npmrc",
    ".taprc",
    "Cargo.toml",
    "clippy.toml",
    ".clippy.toml",
    "nextest.toml",
    "go.mod",
    "go.work",
    "Makefile",
    "makefile",
    "GNUmakefile",
    "justfile",
    "Justfile",
    "PSScriptAnalyzerSettings.psd1",
    "PesterConfiguration.psd1",
];
const SETTINGS_STEMS: &[&str] = &[
    "jest.config.",
    "vitest.config.",
    "vitest.workspace.",
    "vite.config.",
    "ava.config.",
    "node.config.",
    "eslint.config.",
    ".mocharc.",
    ".eslintrc",
    ".nycrc",
    "nyc.config.",
    "codecov.y",
    ".codecov.y",
    ".c8rc",
    ".golangci.",
];

/// What the path alone says. [`crate::Change::kind`] also looks at what a run reported, and at who reads the file.
pub fn classify(path: &str) -> Kind {
    classify_in(path, None)
}

/// Whether the file is code, in a language that is parsed or not.
pub(crate) fn is_code(path: &str) -> bool {
    let other = |(_, ending): (&str, &str)| OTHER_CODE.split(' ').any(|known| known.eq_ignore_ascii_case(ending));
    Language::of(path).is_some() || path.rsplit_once('.').is_some_and(other)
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
    let (parsed, code) = (Language::of(name).is_some(), is_code(name));
    (0..folders.len()).find(|at| {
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
                && [".rb", ".cr", ".lua"].iter().any(|ending| name.ends_with(ending))
                && !folders[..*at].contains(&"lib"))
    })
}

/// `suite` is the place of a folder of the path that is known to be for tests.
pub(crate) fn classify_in(path: &str, suite: Option<usize>) -> Kind {
    let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
    let folders: Vec<String> = folder.split('/').map(str::to_ascii_lowercase).collect();
    let has = |names: &[&str], from: usize| folders[from..].iter().any(|folder| names.contains(&folder.as_str()));
    let language = Language::of(name);
    let suite = suite.or_else(|| suite_folder(folder, name));
    let in_fixtures = suite.is_some_and(|at| has(FIXTURE_FOLDERS, at));

    if has(&["node_modules"], 0) && suite.is_none() {
        return Kind::Other;
    }
    if has(DATA_FOLDERS, 0) || GOLDEN_ENDINGS.iter().any(|ending| name.ends_with(ending)) {
        return Kind::Golden;
    }
    if is_settings(path, name) && !in_fixtures {
        return Kind::Settings;
    }
    let Some(language) = language else {
        return match (suite.is_some() || has(SUPPORT_FOLDERS, 0), is_code(name)) {
            (true, true) => Kind::Support,
            (false, true) if has_test_word(name) && !has(&["main"], 0) => Kind::Support,
            (true, false) if is_housekeeping(name) => Kind::Other,
            (true, false) => Kind::Golden,
            (false, true) => Kind::Source,
            (false, false) => Kind::Other,
        };
    };
    if is_named_as_test(language, name, suite.is_some()) {
        return Kind::Test;
    }
    if is_set_up_file(name) || has(SUPPORT_FOLDERS, 0) {
        return Kind::Support;
    }
    let Some(at) = suite else { return Kind::Source };
    // These runners take every file of a test folder, whatever its name.
    let by_folder = language.is_script() || language == Language::Rust;
    let stem = name.split('.').next().unwrap_or(name);
    let helper = has(HELPER_FOLDERS, at) || HELPER_FOLDERS.contains(&stem) || name.starts_with('_');
    if by_folder && !helper && !in_fixtures && !name.ends_with(".d.ts") { Kind::Test } else { Kind::Support }
}

fn is_settings(path: &str, name: &str) -> bool {
    SETTINGS.contains(&name)
        || SETTINGS_STEMS.iter().any(|stem| name.starts_with(stem))
        || (name.ends_with(".json") && (name.starts_with("tsconfig") || name.starts_with("jsconfig")))
        || path.ends_with(".cargo/config.toml")
        || path.ends_with(".cargo/config")
}

/// Files that sit in a test folder without any test reading them.
fn is_housekeeping(name: &str) -> bool {
    let lower = name.to_ascii_lowercase();
    [
        "readme",
        "license",
        "requirements",
        "constraints",
        ".git",
        ".editorconfig",
        ".npmignore",
        ".prettier",
        ".ds_store",
    ]
    .iter()
    .any(|start| lower.starts_with(start))
        || [".lock", ".pyc", "-lock.json", "py.typed"].iter().any(|ending| lower.ends_with(ending))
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

fn is_named_as_test(language: Language, name: &str, in_suite: bool) -> bool {
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    match language {
        // unittest's pattern is `test*.py`, which outside a test folder would take a shipped `testing.py` too.
        Language::Python => {
            stem.starts_with("test_")
                || stem.ends_with("_test")
                || stem.ends_with("_tests")
                || matches!(stem, "test" | "tests")
                || (in_suite && stem.starts_with("test"))
        }
        Language::Go => stem.ends_with("_test"),
        Language::Rust => matches!(stem, "test" | "tests") || stem.ends_with("_tests"),
        Language::PowerShell => stem.to_ascii_lowercase().ends_with(".tests"),
        Language::JavaScript | Language::TypeScript | Language::Tsx => {
            matches!(stem, "test" | "tests")
                || stem.starts_with("test-")
                || [".test", ".spec", "-test", "_test", "_spec", ".test-d", ".tst"]
                    .iter()
                    .any(|ending| stem.ends_with(ending))
        }
    }
}

fn is_set_up_file(name: &str) -> bool {
    name == "conftest.py"
        || ["jest.setup.", "vitest.setup.", "setupTests.", "setup-tests.", "mocha.setup."]
            .iter()
            .any(|stem| name.starts_with(stem))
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
            (Kind::Test, &["Tests/Cart.Tests.ps1", "spec/cart.js"]),
            (Kind::Support, &["conftest.py", "tests/__init__.py", "tests/support.py", "src/__mocks__/fs.js"]),
            (Kind::Support, &["tests/common/mod.rs", "test/helpers.js", "test/fixtures/app.js", "jest.setup.ts"]),
            (Kind::Support, &["spec/cart_spec.rb", "api/spec/support/db.rb", "t/cart.t", "t/lib/Db.pm", "lib/cart.t"]),
            (Kind::Support, &["Shop.Tests/Cart.cs", "Shop.UnitTest/Cart.cs", "src/CartTest.java", "test_cart.c"]),
            (Kind::Test, &["e2e-tests/cart.js"]),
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
