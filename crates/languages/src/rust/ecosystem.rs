//! Rust's tools: Cargo, nextest and rustup.

use super::{RUST, caches, cargo, detect};
use crate::ecosystem::*;

#[rustfmt::skip]
pub(crate) fn ecosystem() -> Ecosystem {
    Ecosystem {
        name: "rust",
        settings: include_str!("settings.toml"),
        languages: vec![&RUST],
        projects: Projects {
            manifests: &["Cargo.toml"],
            lock_files: &["Cargo.lock"],
            keys: &[ManifestKeys {
                file: "Cargo.toml",
                shipped: &["/dependencies", "/bin", "/lib", "/build-dependencies", "/patch"],
                installed: &[],
                ignored: &[],
                scripts: &[],
            }],
            programs: &["cargo"],
            installer: &["cargo fetch"],
            commands: Some(detect::commands),
            covers: Some(detect::covers),
            outputs: Some(detect::outputs),
            ..Projects::default()
        },
        runners: Runners {
            all: Some(|| vec![Box::new(cargo::Cargo)]),
            naming: Naming::Modules,
            isolating: &["cargo test", "nextest"],
            standalone: &["doctest"],
            excluding: &["cargo test"],
            compiling: &["cargo "],
            ..Runners::default()
        },
        output: Output {
            // A path, item, field, method, parameter or trait implementation, or one that is still private.
            missing_name: &[
                r"\[E0(026|061|107|277|369|405|412|422|423|425|432|433|531|532|559|560|576|583|599|603|609|616|624)\]",
                "cannot find (derive macro|macro|attribute)",
            ],
            syntax_error: &[concat!(
                r"error(\[E0(758|762|763|765|766)\])?: ",
                "(expected|unexpected|unknown start of|mismatched closing|unterminated|this file contains an unclosed)",
            )],
            findings: &[r"^Diff in (?<file>\S+?\.\w+)(?::\d+:| at line \d+:)?$"],
            noise: &[r"test .* \.\.\. ok$|note: run with `RUST_BACKTRACE"],
            varying: &[(r"(/deps/\w+)-[0-9a-f]{16}\b", "$1"), (r"(thread '[^']*') \(\d+\)", "$1")],
            ..Output::default()
        },
        paths: Paths {
            is_test: Some(|stem, _| matches!(stem, "test" | "tests") || stem.ends_with("_tests")),
            runs_whole_folders: true,
            settings: &["Cargo.toml", "clippy.toml", ".clippy.toml", "nextest.toml", ".cargo/config.toml", ".cargo/config"],
            declaration: Some(|path| {
                let stem = path.strip_suffix(".rs")?.trim_end_matches("/mod").rsplit('/').next()?;
                Some(format!("mod {stem};"))
            }),
            newline_only: &["*.rs"],
            ..Paths::default()
        },
        builds: Builds {
            runtime: Some("cargo"),
            selectors: &["RUSTUP_TOOLCHAIN"],
            behind: Some(caches::toolchains),
            find_caches: Some(caches::find),
            stale: Some(caches::stale),
            rebuilds_future_files: true,
            ..Builds::default()
        },
        packages: Packages {
            variables: &[
                "RUSTUP_HOME", "RUSTUP_TOOLCHAIN", "RUSTUP_AUTO_INSTALL", "RUSTUP_DIST_SERVER", "RUSTFLAGS", "RUSTDOCFLAGS",
                "CARGO_BUILD_JOBS", "CARGO_HTTP_CAINFO", "CARGO_REGISTRIES_*", "CARGO_NET_*",
            ],
            toolchain_folders: &[".rustup"],
            settings: &[".cargo/config", ".cargo/config.toml"],
            project_settings: &[".cargo/config.toml", ".cargo/config", "rust-toolchain", "rust-toolchain.toml"],
            file_words: &["rustc", "rustflags"],
            registry_words: &["dist_server", "source]"],
            registry_probes: &[RegistryProbe {
                signs: &["Cargo.toml", "cargo"],
                script: &[
                    "mkdir src; : >src/lib.rs",
                    r#"printf '[package]\nname = "probe"\nversion = "0.1.0"\n[dependencies]\nitoa = "=1.0.0"\n' >Cargo.toml"#,
                    "CARGO_NET_RETRY=1 cargo fetch",
                ],
                order: 3,
            }],
            archives: &[".crate"],
            home: Some(Home { variable: "CARGO_HOME", default: ".cargo", place: "cargo" }),
            proxy_variables: &[("CARGO_HTTP_PROXY", PROXY)],
            ..Packages::default()
        },
        logins: Logins {
            files: &["Cargo.toml*"],
            programs: &["cargo"],
            prefixes: &["CARGO_", "RUSTUP_"],
            variables: &["CARGO_REGISTRIES_*_TOKEN"],
            publishing_keys: &["registry.token"],
            hidden: &[".cargo/credentials.toml"],
            ..Logins::default()
        },
        caches: Caches {
            places: &[("CARGO_HOME", "cargo")],
            reusable: &["cargo/git", "cargo/registry"],
            of_compilers: &["cargo/git", "cargo/registry"],
            seed: Some(Seed { lock_file: "Cargo.lock", paths: caches::locked }),
            ..Caches::default()
        },
    }
}
