//! Real package managers: each fetches through an allow list that nobody has configured, and then works from its cache without.

use proofrun_sandbox::{Network, Policy, Registries};

use crate::harness::claims;
use crate::site::Site;

claims! {
    cargo_fetches_builds_and_tests: Toolchains,
    cargo_builds_offline_from_the_users_cache: Toolchains,
    pip_installs_into_a_virtual_environment: Toolchains,
    uv_syncs_and_runs: Toolchains,
    npm_installs_and_runs: Toolchains,
    pnpm_installs_and_runs: Toolchains,
    go_builds_offline_from_the_users_cache: Toolchains,
}

fn project(site: &Site, tool: &str, files: &[(&str, &str)]) {
    assert!(which::which(tool).is_ok(), "{tool} is not on PATH; scripts/test installs it");
    for (name, text) in files {
        site.write(site.work.join(name), text);
    }
}

/// Runs both lines, and checks that the tool left nothing in the home folder or astray in the worktree.
fn fetch_then_use(site: &Site, fetch: &str, offline: &str, entries: &str) -> String {
    let mut registries = Registries::new(site.path("state/hosts"));
    registries.add(".", fetch, &[], |_| None);
    let policy = Policy { registries, mirror_logins: true, ..site.policy().network(Network::Listed) };
    let finished = site.run(&policy, &site.shell(fetch));
    assert!(finished.ending.success() && finished.refused.is_empty(), "{finished:#?}");
    let output = site.ok(&site.policy(), offline);
    assert_eq!(site.outside("ls -A home"), "");
    assert_eq!(site.outside(&format!("LC_ALL=C ls -A {} | xargs", site.work.display())).trim(), entries);
    output
}

const CRATE: &[(&str, &str)] = &[
    ("Cargo.toml", "[package]\nname = \"a\"\nedition = \"2021\"\n[dependencies]\nitoa = \"=1.0.11\"\n"),
    ("src/lib.rs", "#[test]\nfn formats() { assert_eq!(itoa::Buffer::new().format(7), \"7\"); }\n"),
];

fn cargo_fetches_builds_and_tests(site: &Site) {
    project(site, "cargo", CRATE);
    let output = fetch_then_use(site, "cargo fetch", "cargo test --offline", "Cargo.lock Cargo.toml src target");
    assert!(output.contains("test formats ... ok"), "{output}");
}

fn cargo_builds_offline_from_the_users_cache(site: &Site) {
    project(site, "cargo", CRATE);
    site.write("tool/Cargo.toml", "[package]\nname = \"tool\"\nedition = \"2021\"\n");
    site.write("tool/src/lib.rs", "");
    site.outside(&format!(
        "cd tool; git init -q; git add .; git -c user.name=a -c user.email=a@example.com commit -qm a; \
         echo \"tool = {{ git = 'file://$PWD' }}\" >> {work}/Cargo.toml; cd {work}; cargo fetch -q; rm -rf $OLDPWD",
        work = site.work.display()
    ));
    site.write("home/.cargo/config.toml", "[alias]\nmine = \"test --offline --lib\"\n");
    site.write("home/.cargo/credentials.toml", "[registry]\ntoken = \"dummy\"\n");
    site.write("home/.gitconfig", "[user]\nname = Private\n");
    assert!(site.ok(&site.policy(), "cargo mine").contains("test formats ... ok"));
}

fn pip_installs_into_a_virtual_environment(site: &Site) {
    project(site, "python3", &[]);
    let fetch = "python3 -m venv --without-pip .venv && python3 -m pip --python .venv install six==1.16.0 && \
        test $(python3 -m pip cache dir) = $PIP_CACHE_DIR";
    assert_eq!(
        fetch_then_use(site, fetch, ".venv/bin/python -c 'import six; print(six.__version__)'", ".venv"),
        "1.16.0\n"
    );
}

fn uv_syncs_and_runs(site: &Site) {
    let manifest =
        "[project]\nname = \"a\"\nversion = \"1\"\nrequires-python = \">=3.9\"\ndependencies = [\"six==1.16.0\"]\n";
    project(site, "uv", &[("pyproject.toml", manifest)]);
    let offline = "rm -r .venv && uv run -q --offline python -c 'import six; print(six.__version__)'";
    assert_eq!(fetch_then_use(site, "uv sync", offline, ".venv pyproject.toml uv.lock"), "1.16.0\n");
}

const PACKAGE: &[(&str, &str)] = &[(
    "package.json",
    r#"{"scripts": {"test": "node -p \"require('is-number')(7)\""}, "dependencies": {"is-number": "7.0.0"}}"#,
)];

fn npm_installs_and_runs(site: &Site) {
    project(site, "npm", PACKAGE);
    let (fetch, offline) = ("npm install --no-audit", "npm ci -s --offline && npm test -s");
    assert_eq!(fetch_then_use(site, fetch, offline, "node_modules package-lock.json package.json"), "true\n");
}

fn pnpm_installs_and_runs(site: &Site) {
    project(site, "pnpm", PACKAGE);
    let offline = "rm -r node_modules && pnpm install -s --offline && pnpm -s test";
    assert_eq!(fetch_then_use(site, "pnpm install", offline, "node_modules package.json pnpm-lock.yaml"), "true\n");
}

fn go_builds_offline_from_the_users_cache(site: &Site) {
    let program = "package main\n\nimport \"example.com/greet\"\n\nfunc main() { println(greet.Word) }\n";
    let manifest = "module a\n\ngo 1.21\n\nrequire example.com/greet v1.0.0\n";
    project(site, "go", &[("go.mod", manifest), ("main.go", program)]);
    site.write("example.com/greet@v1.0.0/greet.go", "package greet\n\nconst Word = \"hello\"\n");
    site.write("proxy/example.com/greet/@v/v1.0.0.mod", "module example.com/greet\n");
    site.write("proxy/example.com/greet/@v/v1.0.0.info", "{\"Version\": \"v1.0.0\"}");
    let pack = "import sys, zipfile; zipfile.ZipFile(sys.argv[1], 'w').write('example.com/greet@v1.0.0/greet.go')";
    site.outside(&format!(
        "python3 -c \"{pack}\" proxy/example.com/greet/@v/v1.0.0.zip; cd {}; \
         GOPROXY=file://$OLDPWD/proxy GOSUMDB=off go mod tidy; rm -r $OLDPWD/proxy",
        site.work.display()
    ));
    // Most of the time goes to Go's own runtime, which compiles faster unoptimised.
    let output = site.ok(&site.policy(), "CGO_ENABLED=0 go run -gcflags='all=-N -l -dwarf=false' .");
    assert!(output.ends_with("hello\n"), "{output}");
}
