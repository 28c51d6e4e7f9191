//! Tells from its path what part a file plays.

use crate::syntax::Language;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// Code that ships. It may still hold doctests or a `#[cfg(test)]` module.
    Source,
    /// A file in which a runner looks for tests.
    Test,
    /// Code that only tests use: helpers, fixtures, mocks and set-up files.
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
const TOP_TEST_FOLDERS: &[&str] = &["spec", "specs", "e2e", "testing", "testsuite"];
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
const OTHER_CODE: &[&str] =
    &["c", "cc", "cpp", "h", "hpp", "cs", "java", "kt", "rb", "php", "sh", "bash", "swift", "pyx", "vue", "svelte"];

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
    ".c8rc",
    ".golangci.",
];

/// What the path alone says. [`crate::Change::kind`] also looks at who reads the file.
pub fn classify(path: &str) -> Kind {
    let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
    let folders: Vec<String> = folder.split('/').map(str::to_ascii_lowercase).collect();
    let has = |names: &[&str], from: usize| folders[from..].iter().any(|folder| names.contains(&folder.as_str()));
    let language = Language::of(name);
    let top = language.is_some() && TOP_TEST_FOLDERS.contains(&folders[0].as_str());
    let suite = folders.iter().position(|folder| TEST_FOLDERS.contains(&folder.as_str())).or(top.then_some(0));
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
        let code = name.rsplit_once('.').is_some_and(|(_, ending)| OTHER_CODE.contains(&ending));
        return match (suite.is_some() || has(SUPPORT_FOLDERS, 0), code) {
            (true, true) => Kind::Support,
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
