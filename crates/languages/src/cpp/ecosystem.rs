//! CMake and CTest. No build folder is kept from the base: `make` goes by times, and leaves old programs behind.

use super::{CPP, HEADERS, detect, runner};
use crate::ecosystem::*;

#[rustfmt::skip]
pub(crate) fn ecosystem() -> Ecosystem {
    Ecosystem {
        name: "cmake",
        settings: include_str!("settings.toml"),
        languages: vec![&CPP],
        projects: Projects {
            manifests: &["CMakeLists.txt"],
            dependency_lists: &["*.cmake"],
            programs: &["cmake", "ctest"],
            commands: Some(detect::commands),
            covers: Some(|_, _| true),
            outputs: Some(detect::outputs),
            ..Projects::default()
        },
        runners: Runners {
            all: Some(|| vec![Box::new(runner::CTest)]),
            naming: Naming::Cases,
            compiling: &["cmake --build"],
            ..Runners::default()
        },
        output: Output {
            missing_name: &[
                r"was not declared in this scope|has not been declared|is not a member of|does not name a type",
                r"no (member|type) named|undeclared (identifier|\(first use)|unknown type name|undefined reference to",
                r"implicit declaration of function|no matching (member )?function for call|too many arguments to function",
                r"fatal error: .*(No such file or directory|file not found)",
            ],
            syntax_error: &[r"expected (primary-expression|unqualified-id|.{3,12} (before|at end of input))"],
            findings: &[r"^(?:\S*ld: )?(?<file>/[^:]+):(?<line>\d+): (?<message>undefined reference to .*)"],
            noise: &[r"\[ *\d+%\] (Building|Linking|Built target)", r" +Start +\d+: "],
            ..Output::default()
        },
        paths: Paths {
            is_test: Some(|stem, _| regex!(r"^tests?($|[_-])|[_.-](unit)?tests?$|[a-z]Tests?$").is_match(stem)),
            runs_whole_folders: true,
            never_tests: HEADERS,
            settings: &["CMakeLists.txt", "*.cmake", "CMakePresets.json", ".clang-tidy"],
            ..Paths::default()
        },
        builds: Builds { rebuilds_future_files: true, ..Builds::default() },
        packages: Packages { variables: &["CMAKE_PREFIX_PATH", "CMAKE_GENERATOR"], ..Packages::default() },
        ..Ecosystem::default()
    }
}
