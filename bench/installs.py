"""Real installs of a project's first dependency, through the allow list and without it.

Each toolchain is copied into a home folder of the benchmark's own, where its installer would put it.
"""

import json
import os
import shutil
import statistics
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from workbench import Figure, Workbench

ROUNDS = 15
#: The exit status of a timed `prepare` whose install worked.
INSTALLED = 9


@dataclass(frozen=True)
class Project:
    base: dict[str, str]
    #: The manifest with the dependency, and a test that needs it.
    change: dict[str, str]
    #: Writes the lock file, as the author would.
    lock: str = ":"


PYPROJECT = '[project]\nname = "shop"\nversion = "1"\nrequires-python = ">=3.9"\ndependencies = [%s]\n'
UNITTEST = (
    "import unittest\n%s\n\nclass Shop(unittest.TestCase):\n    def test_it(self):\n        self.assertEqual(%s)\n"
)
PYTHON_BASE = {"test_sum.py": UNITTEST % ("", "sum([1, 2]), 3")}
PYTHON_CHANGE = {"test_codes.py": UNITTEST % ("import requests\n", "requests.codes.ok, 200")}
PACKAGE = '{"name": "shop", "scripts": {"test": "node --test"}, "dependencies": {%s}}\n'
NODE_TEST = "require('node:test')('it', () => require('node:assert').equal(%s));\n"
NODE_BASE = {"package.json": PACKAGE % "", "sum.test.js": NODE_TEST % "1 + 2, 3"}
NODE_CHANGE = {
    "package.json": PACKAGE % '"express": "4.21.2"',
    "app.test.js": NODE_TEST % "typeof require('express'), 'function'",
}
CRATE = '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n[dependencies]\n'
GO_TEST = 'package shop\n\nimport (\n\t"testing"\n%s)\n\nfunc Test%s(t *testing.T) {\n\tif %s {\n\t\tt.Fail()\n\t}\n}\n'

PROJECTS = {
    "pip": Project(PYTHON_BASE | {"requirements.txt": ""}, PYTHON_CHANGE | {"requirements.txt": "requests==2.32.3\n"}),
    "uv": Project(
        PYTHON_BASE | {"pyproject.toml": PYPROJECT % ""},
        PYTHON_CHANGE | {"pyproject.toml": PYPROJECT % '"requests==2.32.3"'},
        "uv lock",
    ),
    "npm": Project(NODE_BASE, NODE_CHANGE, "npm install --package-lock-only --no-audit"),
    "pnpm": Project(NODE_BASE, NODE_CHANGE, "pnpm install --lockfile-only"),
    "cargo": Project(
        {"Cargo.toml": CRATE, "src/lib.rs": "#[test]\nfn sums() {\n    assert_eq!([1, 2].iter().sum::<u8>(), 3);\n}\n"},
        {
            "Cargo.toml": CRATE + 'semver = "=1.0.23"\n',
            "tests/version.rs": '#[test]\nfn parses() {\n    assert!(semver::Version::parse("1.0.0").is_ok());\n}\n',
        },
        "cargo generate-lockfile",
    ),
    "go": Project(
        {"go.mod": "module shop\n\ngo 1.21\n", "sum_test.go": GO_TEST % ("", "Max", "max(1, 2) != 2")},
        {"id_test.go": GO_TEST % ('\n\t"github.com/google/uuid"\n', "Id", "uuid.New() == uuid.Nil")},
        "go mod tidy",
    ),
}


def first_dependency(bench: Workbench) -> Iterator[Figure]:
    home = _home_with_toolchains(bench.root / "home")
    for tool, project in PROJECTS.items():
        # proofrun prefers uv where it finds one.
        env = home | {"PATH": home["PATH"].replace(".local/bin", "no-uv")} if tool == "pip" else home
        command, _ = _install(_project(bench, tool, project, env, {}), ("pass", 0))
        # These end with the install, so that a round takes little more than that.
        prepare = json.dumps(f"{command} && if [ -e NOTES ]; then exit {INSTALLED}; fi")
        settings = f'[[component]]\nname = "shop"\nprepare = {prepare}\n'
        listed = _project(bench, f"{tool}-listed", project, env, {"proofrun.toml": settings})
        direct = _project(bench, f"{tool}-direct", project, env, {"proofrun.toml": settings + 'network = "host"\n'})
        # Each goes first in every other round, since the second of two downloads is often the faster.
        first, *rounds = (
            {side: _install(side, ("reject", INSTALLED))[1] for side in (listed, direct)[:: (-1) ** index]}
            for index in range(ROUNDS + 1)
        )
        usual = statistics.median(times[direct] for times in rounds)
        yield Figure(f"{tool}: an install with no proxy, in seconds", usual)
        yield Figure(
            f"{tool}: through the proxy, in that",
            statistics.median(times[listed] / times[direct] for times in rounds),
            1.05,
        )
        yield Figure(f"{tool}: the first, which asks the package manager, in that", first[listed] / usual, 1.05)


def _project(
    parent: Workbench, name: str, project: Project, env: dict[str, str], settings: dict[str, str]
) -> Workbench:
    bench = Workbench(parent.binary, parent.root / name)
    ignored = {".gitignore": ".venv/\nnode_modules/\ntarget/\n__pycache__/\n"}
    # The author's downloads go elsewhere, so that the sandbox has no cache of the user's to draw on.
    author = env | {name: str(parent.root / "author" / name) for name in ("CARGO_HOME", "GOPATH", "XDG_CACHE_HOME")}
    for files in (project.base | settings | ignored, project.change):
        bench.write(files)
        subprocess.run(
            project.lock,
            shell=True,
            cwd=bench.repo,
            env=author | {"GOFLAGS": "-modcacherw"},
            check=True,
            capture_output=True,
        )
        bench.commit({})
        bench.run("git", "switch", "--force-create", "change")
    # Every folder of proofrun's is in the home folder, as it is by default.
    bench.env = env
    return bench


def _install(bench: Workbench, expected: tuple[str, int]) -> tuple[str, float]:
    """A change's `prepare`, and the seconds that it took."""
    bench.append("NOTES", "Another change.\n")
    stdout = bench.run("sh", "-c", '"$0" check --base main --json; [ $? -le 1 ]', str(bench.binary)).stdout
    verdict = json.loads(stdout)
    (prepare,) = (ran for ran in verdict["commands"] if ran["check"] == "prepare")
    if (verdict["verdict"], prepare["exit"]) != expected or "refused" in prepare:
        raise SystemExit(stdout)
    return prepare["command"], prepare["millis"] / 1000


def _home_with_toolchains(home: Path) -> dict[str, str]:
    def ask(command: str) -> Path:
        return Path(
            subprocess.run(command, shell=True, check=True, capture_output=True, text=True).stdout.strip()
        ).resolve()

    node = ".nvm/versions/node/current"
    places = {
        ".pyenv/versions/3": ask("python3 -c 'import sys; print(sys.base_prefix)'"),
        ".local/bin/uv": ask("command -v uv"),
        f"{node}/bin/node": ask("command -v node"),
        f"{node}/lib/node_modules/npm": ask("command -v npm").parents[1],
        f"{node}/lib/node_modules/pnpm": ask("command -v pnpm").parents[1],
        ".rustup/toolchains/own": ask("rustc --print sysroot"),
        ".cargo/bin/rustup": ask("command -v rustup"),
        "sdk/go": ask("go env GOROOT"),
    }
    for place, source in places.items():
        (home / place).parent.mkdir(parents=True, exist_ok=True)
        if source.is_dir():
            shutil.copytree(source, home / place, symlinks=True, ignore=shutil.ignore_patterns("site-packages", "doc"))
        else:
            shutil.copy(source, home / place)
    subprocess.run([home / ".pyenv/versions/3/bin/python3", "-m", "ensurepip"], check=True, capture_output=True)
    for tool in ("npm", "pnpm"):
        (home / node / "bin" / tool).symlink_to(f"../lib/node_modules/{tool}/bin/{ask(f'command -v {tool}').name}")
    for tool in ("cargo", "rustc", "rustdoc"):
        (home / ".cargo/bin" / tool).symlink_to("rustup")
    (home / ".rustup/settings.toml").write_text('version = "12"\ndefault_toolchain = "own"\n')
    folders = [str(home / place / "bin") for place in (".pyenv/versions/3", ".local", node, ".cargo", "sdk/go")]
    moved = (
        "XDG_",
        "CARGO_HOME",
        "RUSTUP_HOME",
        "RUSTUP_TOOLCHAIN",
        "PYENV_",
        "GOROOT",
        "GOPATH",
        "PIP_FIND_LINKS",
        "COREPACK_",
    )
    kept = {name: value for name, value in os.environ.items() if not name.startswith(moved)}
    return kept | {"HOME": str(home), "PATH": ":".join([*folders, "/usr/bin", "/bin"]), "GIT_CONFIG_GLOBAL": os.devnull}
