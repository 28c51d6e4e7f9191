//! The little that is known of languages with no folder of their own. Move a language's part out when it gets one.

use crate::ecosystem::*;

#[rustfmt::skip]
pub(crate) fn ecosystem() -> Ecosystem {
    Ecosystem {
        name: "others",
        settings: include_str!("settings.toml"),
        projects: Projects {
            lock_files: &["mix.lock", "deno.lock"],
            ..Projects::default()
        },
        paths: Paths {
            other_code: &[
                "m", "mm", "clj", "cljs", "cljc", "pl",
                "pm", "t", "sh", "bash", "zsh", "bats", "swift", "dart", "lua", "ex", "exs", "erl", "hs", "ml", "r", "jl",
                "zig", "nim", "cr", "d", "sol", "pyx", "elm", "tcl",
            ],
            in_spec_folders: &["*.cr", "*.lua"],
            newline_only: &["*.sh", "*.bash", "*.pl", "*.t"],
            ..Paths::default()
        },
        ..Ecosystem::default()
    }
}
