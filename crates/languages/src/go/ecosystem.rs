//! Go's one tool, which builds, downloads and tests.

use super::{GO, NAME, caches, detect, runner};
use crate::ecosystem::*;

#[rustfmt::skip]
pub(crate) fn ecosystem() -> Ecosystem {
    Ecosystem {
        name: "go",
        settings: include_str!("settings.toml"),
        languages: vec![&GO],
        projects: Projects {
            manifests: &["go.mod"],
            lock_files: &["go.sum", "go.work.sum"],
            programs: &["go", "gotestsum"],
            installer: &["go mod download"],
            commands: Some(detect::commands),
            outputs: Some(detect::outputs),
            ..Projects::default()
        },
        runners: Runners {
            all: Some(|| vec![Box::new(runner::Go)]),
            naming: Naming::Subtests,
            isolates_folders: true,
            excluding: &[NAME],
            compiling: &["go test", "gotestsum"],
            ..Runners::default()
        },
        output: Output {
            missing_name: &[
                r"undefined: | undefined \(|unknown field|no required module provides|is not in std",
                r"too many arguments in call|\(missing method|no non-test Go files|assignment mismatch: ",
            ],
            syntax_error: &[r"\.go:\d+:\d+: (expected|missing ','|illegal|string literal not terminated)"],
            noise: &["=== (RUN|PAUSE|CONT) |--- PASS"],
            varying: &[(r"\b(goroutine)[ =:]+\d+", "$1")],
            ..Output::default()
        },
        paths: Paths {
            is_test: Some(|stem, _| stem.ends_with("_test")),
            hooks: &["*_test.go"],
            settings: &["go.mod", "go.work", ".golangci.*"],
            newline_only: &["*.go"],
            ..Paths::default()
        },
        builds: Builds {
            runtime: Some("go"),
            selectors: &["GOTOOLCHAIN"],
            stale: Some(caches::stale),
            // It ships as source, and takes half a minute to compile.
            standard_library: Some(StandardLibrary {
                program: "go",
                script: r#"printf 'module seed\n' >go.mod &&
                    printf 'package seed\nimport "testing"\nfunc TestSeed(*testing.T) {}\n' >seed_test.go && go test"#,
                cache: caches::BUILD,
            }),
            ..Builds::default()
        },
        packages: Packages {
            variables: &[
                "GOROOT", "GOTOOLCHAIN", "GOFLAGS", "GOENV", "CGO_*", "GOPROXY", "GOPRIVATE", "GONOPROXY", "GOSUMDB",
                "GONOSUMDB", "GOINSECURE",
            ],
            settings: &[".config/go/env", "Library/Application Support/go/env"],
            named_settings: &[("GOENV", ".config/named/go.env")],
            registry_words: &["goproxy"],
            registry_probes: &[RegistryProbe {
                signs: &["go.mod"],
                script: &["go env GOPROXY && go env GOSUMDB | sed '/^off$/d; s,^,https://,; s,+, ,'"],
                order: 1,
            }],
            ..Packages::default()
        },
        logins: Logins { files: &["go.mod*"], programs: &["go"], prefixes: &["GO"], ..Logins::default() },
        caches: Caches {
            places: &[("GOPATH", "go"), ("GOMODCACHE", "go/pkg/mod"), ("GOCACHE", caches::BUILD)],
            variables: Some(caches::variables),
            reusable: &[caches::BUILD, "go/pkg"],
            of_compilers: &[caches::BUILD, "go/pkg"],
            users_own: Some(caches::downloads),
            ..Caches::default()
        },
    }
}
