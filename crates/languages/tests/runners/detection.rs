//! Every tree here is also drafted as a `proofrun.toml`, which must give the same components.

use std::collections::BTreeMap;

use proofrun_config::{Component, RepoConfig};
use proofrun_languages::{Files, Needs, detect, draft};

const PYTEST: &str = "def test_a():\n    pass\n";

pub(crate) fn tree<'a>(files: &'a [(&str, &str)]) -> Files<'a> {
    let texts = BTreeMap::from_iter(files.iter().copied());
    let paths = texts.keys().copied().collect();
    Files { paths, read: Box::new(move |path| Some(texts.get(path)?.as_bytes().into())), invocations: &[] }
}

#[track_caller]
fn found_with(files: &Files, test: Option<&str>) -> Vec<Component> {
    let (components, text) = draft(files, test).unwrap();
    let config = RepoConfig::parse(text.as_bytes()).unwrap();
    assert_eq!(detect(files, &config, None).unwrap(), components, "{text}");
    components
}

#[track_caller]
fn found(files: &[(&str, &str)]) -> Vec<Component> {
    found_with(&tree(files), None)
}

/// The commands of the only component, other than `prepare`.
#[track_caller]
fn commands(files: &[(&str, &str)]) -> Vec<String> {
    let [it] = &found(files)[..] else { panic!("{:#?}", found(files)) };
    let keys = ["build", "test", "report", "typecheck", "lint", "format"];
    let values = [&it.build, &it.test, &it.report, &it.typecheck, &it.lint, &it.format];
    keys.iter().zip(values).filter_map(|(key, value)| Some(format!("{key}: {}", value.as_ref()?))).collect()
}

#[track_caller]
fn prepare(files: &[(&str, &str)]) -> String {
    found(files)[0].prepare.clone().unwrap_or_default()
}

#[test]
fn a_typescript_package_runs_its_scripts_through_its_own_manager() {
    let manifest = r#"{
        "scripts": {"build": "tsc", "test": "vitest", "lint": "eslint .", "format": "prettier --write ."},
        "devDependencies": {"typescript": "5", "vitest": "3", "eslint": "9", "prettier": "3"}
    }"#;
    let with = |lock| [("package.json", manifest), ("tsconfig.json", "{}"), (lock, "")];
    assert_eq!(
        commands(&with("pnpm-lock.yaml")),
        [
            "build: pnpm run build",
            "test: pnpm test",
            "typecheck: pnpm exec tsc --noEmit",
            "lint: pnpm run lint",
            "format: pnpm run format"
        ]
    );
    for (lock, install, test) in [
        ("package-lock.json", "npm ci", "npm test"),
        ("yarn.lock", "yarn install --frozen-lockfile", "yarn test"),
        ("bun.lock", "bun install", "bun run test"),
    ] {
        assert!(prepare(&with(lock)).starts_with(install), "{lock}");
        assert_eq!(found(&with(lock))[0].test.as_deref(), Some(test));
    }
}

#[test]
fn a_script_that_edits_files_or_lacks_its_tool_is_no_check() {
    let manifest = r#"{
        "scripts": {"test": "jest", "lint": "eslint --fix .", "typecheck": "tsc", "format": "prettier --check ."},
        "devDependencies": {"jest": "30", "eslint": "9", "prettier": "3"}
    }"#;
    assert_eq!(
        commands(&[("package.json", manifest), ("eslint.config.js", "")]),
        ["test: npm test", "lint: npx --no-install eslint ."]
    );
}

#[test]
fn a_package_with_no_test_script_gets_the_runner_that_its_tests_use() {
    let placeholder = r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#;
    let node = [("package.json", placeholder), ("test/a.js", "import test from 'node:test';")];
    assert_eq!(commands(&node), ["test: node --test"]);
    assert_eq!(prepare(&node), "");
    assert_eq!(commands(&[("package.json", "{}"), ("bun.lock", ""), ("a.test.ts", "test('a')")]), ["test: bun test"]);
    let mocha = [("package.json", r#"{"devDependencies": {"mocha": "12"}}"#)];
    assert_eq!(commands(&mocha), ["test: npx --no-install mocha"]);
}

#[test]
fn runners_that_print_tap_are_read_from_their_output() {
    let of = |scripts: &str| commands(&[("package.json", &format!(r#"{{"scripts": {{{scripts}}}}}"#))]);
    for scripts in [r#""test": "tap && tsd""#, r#""test": "npm run a", "a": "npm run b", "b": "c8 qunit test""#] {
        assert_eq!(of(scripts), ["test: npm test", "report: -"]);
    }
    // These have probes.
    assert_eq!(of(r#""test": "xo && ava && tsd""#), ["test: npm test"]);
    assert_eq!(of(r#""test:unit": "tape test/*.js""#), ["test: npm run test:unit"]);
}

#[test]
fn a_workspace_is_one_component_and_borrows_nothing() {
    let member = r#"{"scripts": {"test": "vitest"}, "devDependencies": {"vitest": "3"}}"#;
    let members = [("packages/a/package.json", member), ("packages/b/package.json", member)];
    let pnpm = [("package.json", "{}"), ("pnpm-workspace.yaml", "packages:\n  - 'packages/*'\n")];
    let npm = [("package.json", r#"{"workspaces": ["packages/*"]}"#)];
    assert_eq!(commands(&[&members[..], &npm].concat()), ["test: npm test --workspaces --if-present"]);
    let turbo = [("package.json", r#"{"scripts": {"test": "turbo run test"}}"#), pnpm[1]];
    assert_eq!(commands(&[members, turbo].concat()), ["test: pnpm --recursive --no-bail test"]);
    let files = [members, pnpm].concat();
    assert_eq!(commands(&files), ["test: pnpm --recursive --no-bail test"]);
    let needs = Needs::of(&found(&files)[0], &tree(&files));
    assert!(needs.borrowable.is_empty() && needs.manifests.contains(&"packages/b/package.json".into()), "{needs:?}");
}

#[test]
fn a_uv_project_runs_everything_through_uv() {
    let pyproject = r#"
[project]
name = "cart"
dependencies = ["httpx"]
[dependency-groups]
test = ["pytest>=8"]
lint = ["ruff", "mypy"]
[tool.ruff.format]
[tool.mypy]
strict = true
"#;
    let files =
        [("pyproject.toml", pyproject), ("uv.lock", ""), ("src/cart/__init__.py", ""), ("tests/test_a.py", PYTEST)];
    assert_eq!(
        commands(&files),
        [
            "test: uv run --no-sync python -m pytest",
            "typecheck: uv run --no-sync mypy src",
            "lint: uv run --no-sync ruff check --no-fix",
            "format: uv run --no-sync ruff format"
        ]
    );
    assert!(prepare(&files).ends_with("uv sync --inexact --group test --group lint"), "{}", prepare(&files));
}

#[test]
fn a_uv_workspace_is_tested_where_pytest_is_configured() {
    let member = "[project]\nname = \"m\"\n[dependency-groups]\ndev = [\"pytest\"]\n";
    let paths = |root: &str| {
        let members = [
            ("a/pyproject.toml", member),
            ("a/tests/test_a.py", PYTEST),
            ("b/pyproject.toml", member),
            ("b/tests/test_a.py", PYTEST),
        ];
        let components = found(&[&members[..], &[("pyproject.toml", root)]].concat());
        assert!(components.iter().all(|it| it.test.as_deref() == Some("uv run --no-sync python -m pytest")));
        components.into_iter().map(|it| it.path).collect::<Vec<_>>()
    };
    let workspace = "[tool.uv.workspace]\nmembers = [\"a\", \"b\"]\n";
    assert_eq!(paths(workspace), ["a", "b"]);
    assert_eq!(paths(&format!("{workspace}[tool.pytest.ini_options]\n")), ["."]);
}

#[test]
fn other_python_projects_get_a_venv_only_if_they_ask_for_something() {
    let listed = [("requirements.txt", "flask\n"), ("requirements-dev.txt", "pytest==8\n"), ("test_a.py", PYTEST)];
    assert_eq!(commands(&listed), ["test: .venv/bin/python -m pytest"]);
    assert!(
        prepare(&listed).starts_with("set -- -r requirements-dev.txt -r requirements.txt;"),
        "{}",
        prepare(&listed)
    );
    let case = "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): pass\n";
    let bare = [("cart.py", ""), ("tests/test_a.py", case)];
    assert_eq!(commands(&bare), ["test: python3 -m unittest discover -s tests"]);
    assert_eq!(prepare(&bare), "");
    let built = "def test_suite(): ...\ndef load_tests(loader, tests, pattern): return test_suite()\n";
    assert_eq!(commands(&[("tests/test_a.py", built)]), ["test: python3 -m unittest discover -s tests"]);
    let plain = [("tests/test_a.py", case), ("tests/test_b.py", "def test_suite(): assert False\n")];
    assert!(commands(&plain)[0].ends_with("-m pytest"));
    let own = [
        ("tox.ini", "[testenv]\ncommands = python -m unittest discover -s tests\n"),
        ("tests/test_a.py", built),
        plain[1],
    ];
    assert!(commands(&own)[0].ends_with("-m unittest discover -s tests"), "{:?}", commands(&own));
    let both = format!("{}  pytest\n", own[0].1);
    assert!(commands(&[("tox.ini", &both), own[1], own[2]])[0].ends_with("-m pytest"));
    assert!(commands(&[("tests/test_a.py", &format!("{built}def test_b(): ...\n"))])[0].ends_with("-m pytest"));
    let django = [("manage.py", "DJANGO_SETTINGS_MODULE"), ("requirements.txt", "django\n"), ("shop/tests.py", case)];
    assert_eq!(commands(&django), ["test: .venv/bin/python manage.py test"]);
}

#[test]
fn tox_nox_and_hatch_give_the_extras_the_variables_and_the_paths() {
    let project =
        "[project]\nname = 'a'\n[build-system]\n[project.optional-dependencies]\nwide = ['w']\ndocs = ['d']\n";
    let tox = "[tox]\nenvlist = py{311,312}-{wide,plain}, docs\n[testenv]\nextras =\n  wide: wide\n  docs: docs\n\
        commands = coverage run \\\n  -m pytest --cov src -m 'not slow' {posargs:tests}\n";
    let nox = "import nox\ndef bench(session):\n  session.run('pytest', 'tests/test_speed.py')\n\
        def tests(session):\n  session.install('-e', '.[wide]')\n  session.run('pytest', '-m', 'not slow', 'tests', env={'A': 'src'})\n";
    let hatch = "[envs.test]\nfeatures = ['wide']\nscripts.run = \"pytest -m 'not slow' {args:tests}\"\n";
    let tests = [("tests/test_a.py", PYTEST), ("tests/test_b.py", PYTEST), ("tests/test_speed.py", PYTEST)];
    for own in [("tox.ini", tox), ("noxfile.py", nox), ("hatch.toml", hatch)] {
        let files = [&[("pyproject.toml", project), ("src/a.py", ""), own], &tests[..]].concat();
        assert_eq!(commands(&files), ["test: .venv/bin/python -m pytest -m 'not slow' tests"], "{}", own.0);
        assert!(prepare(&files).starts_with("{ set -- -e '.[wide]' pytest;"), "{}", prepare(&files));
    }
}

#[test]
fn a_list_for_development_is_installed_beside_toxs_only_if_tox_names_it() {
    let with = |deps: &str| {
        let tox = format!("[testenv]\ndeps =\n  pytest\n  {deps}\ncommands = pytest\n");
        prepare(&[("tox.ini", &tox), ("requirements-dev.txt", "pytest\npytest-flake8\n"), ("test_a.py", PYTEST)])
    };
    assert!(with("").starts_with("set -- pytest;"), "{}", with(""));
    assert!(with("-r requirements-dev.txt").starts_with("{ set -- -r requirements-dev.txt pytest;"));
}

#[test]
fn a_reusable_django_app_runs_under_its_own_settings() {
    let case = "from django.test import TestCase\nclass A(TestCase):\n    def test_a(self): pass\n";
    let app =
        [("requirements.txt", "django\n"), ("tests/settings.py", "INSTALLED_APPS = []"), ("tests/test_a.py", case)];
    assert_eq!(commands(&app), ["test: .venv/bin/python -m django test --settings=tests.settings"]);
    let script = ("runtests.py", "import django");
    assert_eq!(commands(&[&app[..], &[script]].concat()), ["test: .venv/bin/python runtests.py"]);
    let tox = ("tox.ini", "[testenv]\nsetenv = DJANGO_SETTINGS_MODULE = tests.other\ncommands = django-admin test\n");
    assert_eq!(
        commands(&[&app[..], &[tox]].concat()),
        ["test: DJANGO_SETTINGS_MODULE=tests.other .venv/bin/python -m django test"]
    );
}

#[test]
fn a_monorepo_has_a_component_for_each_project_and_none_for_samples() {
    let package = r#"{"scripts": {"test": "jest"}}"#;
    let components = found(&[
        ("package.json", r#"{"devDependencies": {"prettier": "3"}}"#),
        ("api/pyproject.toml", "[project]\nname = \"api\"\n"),
        ("api/tests/test_a.py", PYTEST),
        ("api/package.json", package),
        ("services/pay/go.mod", "module pay\n"),
        ("services/pay/a_test.go", ""),
        ("web/package.json", package),
        ("web/test/fixtures/app/package.json", package),
        ("examples/hello/package.json", package),
    ]);
    let found: Vec<_> = components.iter().map(|it| (it.name.as_str(), it.path.as_str())).collect();
    assert_eq!(found, [("api", "api"), ("api-node", "api"), ("services/pay", "services/pay"), ("web", "web")]);
}

#[test]
fn pester_and_a_makefile_need_no_manifest() {
    let pester = commands(&[("Cart.psm1", ""), ("tests/Cart.Tests.ps1", "")]);
    assert_eq!(pester, ["test: pwsh -NoProfile -NonInteractive -Command 'Invoke-Pester -CI'"]);
    assert_eq!(commands(&[("Makefile", "test: all\n\t./run\n")]), ["test: make test"]);
    assert!(detect(&tree(&[("README.md", "")]), &RepoConfig::default(), None).is_err());
}

#[test]
fn a_manifest_saved_on_windows_reads_the_same() {
    let manifest = "{\n\"scripts\": {\"test\": \"jest\"}\n}";
    let saved = format!("\u{feff}{}", manifest.replace('\n', "\r\n"));
    let wide = |_: &str| Some(saved.encode_utf16().flat_map(u16::to_le_bytes).collect());
    let wide = Files { paths: vec!["package.json"], read: Box::new(wide), invocations: &[] };
    assert_eq!(found(&[("package.json", &saved)]), found(&[("package.json", manifest)]));
    assert_eq!(found_with(&wide, None), found(&[("package.json", manifest)]));
}

#[test]
fn a_given_command_wins_and_an_empty_one_is_off() {
    let manifest = r#"{"scripts": {"test": "tap t.js", "lint": "xo"}, "devDependencies": {"xo": "1"}}"#;
    let files = [("package.json", manifest)];
    let files = tree(&files);
    let config = RepoConfig::parse(b"[[component]]\nname = 'a'\ntest = 'node --test'\nlint = ''\n").unwrap();
    let it = detect(&files, &config, None).unwrap().remove(0);
    assert_eq!((it.test.as_deref(), it.report, it.lint, it.prepare.is_some()), (Some("node --test"), None, None, true));
    let awkward = "sh -c 'a \"b\" \\\n# c'''";
    assert_eq!(found_with(&files, Some(awkward))[0].test.as_deref(), Some(awkward));
}

#[test]
fn ruby_projects_run_rspec_or_their_rake_task_through_bundler() {
    let (gemfile, spec, test) = (("Gemfile", ""), ("spec/cart_spec.rb", ""), ("test/cart_test.rb", ""));
    assert_eq!(commands(&[spec]), ["test: rspec"]);
    assert_eq!(commands(&[gemfile, spec]), ["test: bundle exec rspec"]);
    assert_eq!(prepare(&[gemfile, spec]), "bundle install --local || bundle install");
    assert_eq!(commands(&[gemfile, test, ("Rakefile", "Rake::TestTask.new(:unit)")]), ["test: bundle exec rake unit"]);
    assert!(commands(&[test])[0].starts_with("test: ruby -Ilib -Itest -e"));
    assert!(commands(&[("Gemfile", "gem 'minitest'"), spec])[0].contains(r#"Dir["spec/"#));
}

#[test]
fn php_projects_run_the_phpunit_that_composer_installs() {
    let (settings, test) = (("phpunit.xml.dist", ""), ("tests/CartTest.php", ""));
    let manifest = ("composer.json", r#"{"require-dev": {"phpunit/phpunit": "^11"}}"#);
    assert_eq!(commands(&[settings, test]), ["test: phpunit"]);
    assert_eq!(commands(&[manifest, test]), ["test: vendor/bin/phpunit tests"]);
    assert!(prepare(&[manifest, settings, test]).starts_with("composer install"));
    assert!(
        prepare(&[("composer.json", r#"{"require": {"php": "^8"}}"#), settings, test]).starts_with("composer dump")
    );
}

#[test]
fn cmake_is_asked_for_its_tests_and_downloads_before_they_run() {
    let top = "project(shop)\noption(SHOP_BUILD_TESTS \"\" OFF)\noption(SHOP_SLOW_TESTS \"\" OFF)\n";
    let files = &[("CMakeLists.txt", top), ("tests/CMakeLists.txt", "enable_testing()\nFetchContent_Declare(a)")];
    let found = commands(files);
    let configure = "cmake -S . -B build -DCMAKE_BUILD_TYPE=Debug -DSHOP_BUILD_TESTS=ON";
    assert_eq!(prepare(files), format!("{configure} -DFETCHCONTENT_UPDATES_DISCONNECTED=ON"));
    assert!(found[0].starts_with(&format!("test: {configure} && ")) && found[0].contains("--test-dir build/tests "));
    assert!(
        detect(&tree(&[("CMakeLists.txt", "project(a) # enable_testing()")]), &RepoConfig::default(), None).is_err()
    );
}

#[test]
fn a_solution_is_one_component_with_a_trx_report() {
    let found = commands(&[("Shop.sln", ""), ("Qa/Qa.csproj", "Microsoft.NET.Test.Sdk"), ("Shop/Shop.csproj", "")]);
    let test = "test: dotnet test Shop.sln --no-restore --logger trx";
    assert_eq!(found, [test, "report: **/TestResults/*.trx"]);
}
