"""Rust projects, with one test binary and with dependencies by path."""

from projects.common import generated
from projects.template import CHOICES, NAMES, Language, Setup, named, number

LIBRARY = """\
pub fn shell(command: &str) -> i32 {
    let output = std::process::Command::new("sh").args(["-c", command]).output().unwrap();
    String::from_utf8(output.stdout).unwrap().trim().parse().unwrap()
}

pub fn program(name: &str) -> i32 {
    let path = std::env::current_exe().unwrap().parent().unwrap().with_file_name(name);
    std::process::Command::new(path).status().unwrap().code().unwrap()
}
"""

MANIFEST = """\
[package]
name = "app"
version = "1.0.0"
edition = "2021"
autobins = false

[lib]
test = false
doctest = false

[profile.dev]
debug = false

[features]
default = [
    "@feature@",
]
alpha = []
bravo = []
delta = []
gamma = []

[dependencies]
dep_@dependency@ = { path = "libs/dep_@dependency@" }
pinned = { path = "libs/pinned_@dependency_version@" }
"""

BUILD_SCRIPT = """\
use std::{env, fs, path::Path};

fn main() {
    let out = env::var("OUT_DIR").unwrap();
    let out = Path::new(&out);
    println!("cargo:rerun-if-changed=schema/listed.txt");
    fs::copy("schema/listed.txt", out.join("listed.rs")).unwrap();
    fs::copy("schema/unlisted.txt", out.join("unlisted.rs")).unwrap();
    fs::write(out.join("@out_dir_file@.rs"), "1").unwrap();
    println!("cargo:rustc-env=FROM_SCRIPT=@build_script@");
}
"""


def _crate(folder: str, name: str, value: str) -> dict[str, str]:
    return {
        f"libs/{folder}/Cargo.toml": f'[package]\nname = "{name}"\nversion = "1.0.0"\nedition = "2021"\n',
        f"libs/{folder}/src/lib.rs": f"pub const VALUE: i32 = {value};\n",
    }


def _out_dir(name: str) -> str:
    return f'include!(concat!(env!("OUT_DIR"), "/{name}.rs"))'


def _parsed(text: str) -> str:
    return f"{text}.trim().parse::<i32>().unwrap()"


SOURCE = (
    number("source", "rates::VALUE", {"src/lib.rs": "\nmod rates;\n", "src/rates.rs": "pub const VALUE: i32 = @@;\n"}),
    # Git ignores the name `local`, so a clone lacks that file.
    named(
        "module",
        "mod_%%::VALUE",
        {"src/lib.rs": "\nmod mod_%%;\n", "src/mod_@@.rs": "pub const VALUE: i32 = 1;\n"},
        (*NAMES, "local"),
    ),
    number("embedded_file", _parsed('include_str!("../rates/embedded.txt")'), {"rates/embedded.txt": "@@\n"}),
)
SETTINGS = (
    named("feature", 'i32::from(cfg!(feature = "%%"))', {}),
    number("cargo_env", _parsed('env!("FROM_CONFIG")'), {".cargo/config.toml": '\n[env]\nFROM_CONFIG = "@@"\n'}),
)
DEPENDENCIES = (
    named("dependency", "dep_%%::VALUE", _crate("dep_@@", "dep_@@", "1")),
    number(
        "dependency_version",
        "pinned::VALUE",
        {path: text for choice in CHOICES for path, text in _crate(f"pinned_{choice}", "pinned", choice).items()},
        CHOICES,
    ),
)
BUILT = (
    number("build_script", _parsed('env!("FROM_SCRIPT")'), {"build.rs": BUILD_SCRIPT}),
    number("build_script_input", _out_dir("listed"), {"schema/listed.txt": "@@\n"}),
    # The script does not tell cargo that it reads this file.
    number("build_script_unlisted_input", _out_dir("unlisted"), {"schema/unlisted.txt": "@@\n"}),
    named("out_dir_file", _out_dir("%%"), {}),
)
BINARY = named(
    "binary_name",
    'program("%%")',
    {
        "Cargo.toml": '\n[[bin]] # @@\nname = "@@"\npath = "src/@@.rs"\ntest = false # @@\n',
        "src/@@.rs": "fn main() -> std::process::ExitCode {\n    1.into()\n}\n",
    },
)
GENERATED = generated("src/gen_NAME.rs", "NUMBER", 'include!("gen_NAME.rs")')

BUILD = "cargo test --no-run"
TEST = "cargo test"
CARGO_LOCK = ("Cargo.lock", "cargo generate-lockfile")

LANGUAGE = Language(
    tools=("cargo", "cc"),
    files={
        ".gitignore": "target/\ngen_*\n",
        ".cargo/config.toml": "[net]\noffline = true\n",
        "Cargo.toml": MANIFEST,
        "src/lib.rs": LIBRARY,
    },
    for_each_part={
        "src/lib.rs": "\npub fn with_NAME(total: i32) -> i32 {\n    let total = total + DIFFERENCE;\n    total\n}\n",
        "tests/app.rs": "#[test]\nfn test_NAME() {\n    assert_eq!(app::with_NAME(500), 500);\n}\n\n",
    },
    passed=r"test test_(\w+) \.\.\. ok",
    setups=(
        Setup("a binary, detected", (*SOURCE, *SETTINGS, *DEPENDENCIES, BINARY), {}, BUILD, TEST, lock=CARGO_LOCK),
        Setup("a build script, detected", (*SOURCE, *BUILT, BINARY), {}, BUILD, TEST, lock=CARGO_LOCK),
        Setup(
            "a prepare script, with no lock file",
            (*SOURCE, *DEPENDENCIES, *GENERATED),
            {".gitignore": "Cargo.lock\n"},
            build=f"sh -e tools/generate.sh && {BUILD}",
            test=TEST,
            configured={"prepare": "sh -e tools/generate.sh && cargo fetch", "test": TEST},
        ),
        Setup(
            "a build script, and a build command",
            (*SOURCE, *SETTINGS, *BUILT),
            {},
            build=BUILD,
            test=TEST,
            configured={"prepare": "cargo fetch --locked", "build": "cargo build --locked", "test": TEST},
            lock=CARGO_LOCK,
        ),
    ),
)
