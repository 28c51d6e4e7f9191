//! The little that is known of languages with no folder of their own. Move a language's part out when it gets one.

use crate::ecosystem::*;

#[rustfmt::skip]
pub(crate) fn ecosystem() -> Ecosystem {
    Ecosystem {
        name: "others",
        settings: include_str!("settings.toml"),
        projects: Projects {
            lock_files: &["mix.lock", "packages.lock.json", "deno.lock"],
            ..Projects::default()
        },
        output: Output {
            missing_name: &[r"\bCS(0103|0117|0234|0246|1061|1501)\b"],
            compiler_rules: &[r"^CS\d+$"],
            ..Output::default()
        },
        paths: Paths {
            other_code: &[
                "c", "cc", "cpp", "cxx", "h", "hh", "hpp", "m", "mm", "cs", "fs", "vb", "clj", "cljs", "cljc", "pl",
                "pm", "t", "sh", "bash", "zsh", "bats", "swift", "dart", "lua", "ex", "exs", "erl", "hs", "ml", "r", "jl",
                "zig", "nim", "cr", "d", "sol", "pyx", "elm", "tcl",
            ],
            in_spec_folders: &["*.cr", "*.lua"],
            newline_only: &["*.sh", "*.bash", "*.pl", "*.t"],
            ..Paths::default()
        },
        packages: Packages { variables: &["DOTNET_ROOT"], ..Packages::default() },
        ..Ecosystem::default()
    }
}
