"""TypeScript projects, compiled by tsc, with dependencies from tarballs and folders in the repository."""

from projects.common import generated
from projects.template import CHOICES, NAMES, Language, Part, Setup, named, number

APP = """\
import { Level } from "./levels";

declare function require(name: string): any;

export function shell(command: string): number {
  return Number(require("node:child_process").execSync(command));
}
"""

TESTS = """\
const assert = require("node:assert");
const { test } = require("node:test");
const app = require("..");
"""

TSCONFIG = """\
{
  "compilerOptions": {
    "module": "node16",
    "lib": ["es5"],
    "types": [],
    "skipLibCheck": true,
    "incremental": INCREMENTAL,
    "removeComments": @compiler_option@,
    "rootDir": "src",
    "outDir": "dist-@output_folder@"
  },
  "include": ["src"]
}
"""

PACKAGE = """\
{
  "name": "app",
  "version": "1.0.0",
  "main": "dist-%output_folder%/app.js",
  "scripts": {
    SCRIPTS,
    "test": "node --test test/app.test.js"
  },
  "devDependencies": {
    "typescript": "file:tarballs/typescript.tgz"
  },
  "dependencies": {
    "dep-@dependency@": "file:tarballs/dep-@dependency@.tgz",
    "pinned": "file:tarballs/pinned-@dependency_version@.tgz",
    "rebuilt": "file:tarballs/rebuilt.tgz",
    "shared": "file:shared"
  }
}
"""

# The build is detected only where the project depends on TypeScript. This package runs the next tsc on PATH.
COMPILER = {
    "tarballs/typescript.tgz/package/package.json": '{"name": "typescript", "version": "7.0.0", "bin": {"tsc": "tsc"}}',
    "tarballs/typescript.tgz/package/tsc": '#!/bin/sh\nexec "$(which -a tsc | grep -vxF "$0" | head -n 1)" "$@"\n',
}

UNPACK = """\
unpack() { mkdir -p "node_modules/$1" && tar -xzf "tarballs/$2.tgz" -C "node_modules/$1" --strip-components=1; }
unpack dep-@dependency@ dep-@dependency@
unpack pinned pinned-@dependency_version@
unpack rebuilt rebuilt
cp -R shared node_modules/
sh -e tools/generate.sh
"""


def _package(folder: str, name: str, value: str, version: str = "1") -> dict[str, str]:
    return {
        f"{folder}/package.json": f'{{"name": "{name}", "version": "{version}.0.0"}}\n',
        f"{folder}/index.js": f"exports.value = {value};\n",
    }


def _tarballs(*packages: tuple[str, str, str, str]) -> dict[str, str]:
    """Each is a file's name, and the package's name, value and version."""
    return {
        path: text for file, *rest in packages for path, text in _package(f"tarballs/{file}.tgz/package", *rest).items()
    }


def _project(scripts: str, incremental: bool, npmrc: str = "") -> dict[str, str]:
    return COMPILER | {
        "package.json": PACKAGE.replace("SCRIPTS", scripts),
        "tsconfig.json": TSCONFIG.replace("INCREMENTAL", str(incremental).lower()),
        ".npmrc": f"offline=true\naudit=false\nfund=false\nupdate-notifier=false\n{npmrc}",
    }


ONE = "export const value = 1;\n"
PARTS = (
    number("source", 'require("./rates").value', {"src/rates.ts": "export const value = @@;\n"}),
    # Git ignores the name `local`, so a clone lacks that file.
    named("module", 'require("./mod_%%").value', {"src/mod_@@.ts": ONE}, (*NAMES, "local")),
    # tsc writes these two values into the files that use them, which have not changed.
    number("const_enum", "Level.High", {"src/levels.ts": "export const enum Level { High = @@ }\n"}),
    number("ambient_enum", "Limit.Most", {"src/limits.d.ts": "declare const enum Limit { Most = @@ }\n"}),
    Part(
        "compiler_option",
        ("true", "false"),
        'Number(String(require("./noted").noted).indexOf("note */") < 0) - Number(%%)',
        {"src/noted.ts": "export function noted() {\n  /* A note */\n  return 1;\n}\n"},
    ),
    Part("output_folder", NAMES, "0", {}),
    named(
        "dependency",
        'require("dep-%%").value',
        _tarballs(*((f"dep-{name}", f"dep-{name}", "1", "1") for name in NAMES)),
    ),
    number(
        "dependency_version",
        'require("pinned").value',
        _tarballs(*((f"pinned-{choice}", "pinned", choice, choice) for choice in CHOICES)),
        CHOICES,
    ),
    number("tarball_content", 'require("rebuilt").value', _tarballs(("rebuilt", "rebuilt", "@@", "1"))),
    number("path_dependency_source", 'require("shared").value', _package("shared", "shared", "@@")),
    named("path_dependency_module", 'require("shared/%%").value', {"shared/@@.js": "exports.value = 1;\n"}),
)
GENERATED = generated("src/gen_NAME.ts", "export const value = NUMBER;", 'require("./gen_NAME").value')

TEST = "node --test --test-reporter=tap test/app.test.js"
NPM_LOCK = ("package-lock.json", "npm install --package-lock-only --ignore-scripts")

LANGUAGE = Language(
    tools=("node", "npm", "tsc", "tar", "which"),
    files={
        ".gitignore": "node_modules/\ndist-*/\ngen_*\n*.tsbuildinfo\n",
        "src/app.ts": APP,
        "test/app.test.js": TESTS,
    },
    for_each_part={
        "src/app.ts": "\nexport function with_NAME(total: number): number {\n"
        "  total += DIFFERENCE;\n  return total;\n}\n",
        "test/app.test.js": '\ntest("NAME", () => {\n  assert.strictEqual(app.with_NAME(500), 500);\n});\n',
    },
    passed=r"(?m)^\s*ok \d+ - (\w+)$",
    setups=(
        Setup(
            "npm, detected",
            PARTS,
            _project('"build": "tsc"', incremental=False),
            build="npm ci && tsc",
            test=TEST,
            lock=NPM_LOCK,
        ),
        Setup(
            "npm with an install hook, detected",
            (*PARTS, *GENERATED),
            _project('"postinstall": "sh -e tools/generate.sh", "build": "tsc"', incremental=True),
            build="npm ci && tsc",
            test=TEST,
            lock=NPM_LOCK,
        ),
        Setup(
            "a prepare script, and tsc --build",
            (*PARTS, *GENERATED),
            _project('"build": "tsc --build"', incremental=True) | {"tools/prepare.sh": UNPACK},
            build="sh -e tools/prepare.sh && tsc --build",
            test=TEST,
            configured={
                "prepare": "sh -e tools/prepare.sh",
                "build": "tsc --build",
                "test": "node --test test/app.test.js",
                "typecheck": "",
            },
        ),
        Setup(
            "npm that copies folders, with no lock file",
            PARTS,
            _project('"pretest": "tsc"', incremental=True, npmrc="package-lock=false\ninstall-links=true\n"),
            build="npm install && tsc",
            test=TEST,
            configured={"prepare": "npm install", "build": "", "test": "npm test", "typecheck": ""},
        ),
    ),
)
