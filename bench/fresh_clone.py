"""What a project's own commands give in a fresh clone, with a fresh home. Nothing here runs proofrun."""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from projects.template import Files, Language, Setup, write

MANIFESTS = (".toml", "package.json", ".whl", ".tgz")


@dataclass(frozen=True)
class Outcome:
    #: The parts whose tests passed. There are none if the install or the build failed.
    passed: frozenset[str]
    output: str


def environment(home: Path) -> dict[str, str]:
    """The machine's toolchains, and none of the user's settings or caches."""
    kept = {name: os.environ[name] for name in ("PATH", "RUSTUP_TOOLCHAIN", "PROOFRUN_SANDBOX") if name in os.environ}
    rustup = Path(os.environ.get("RUSTUP_HOME", Path.home() / ".rustup"))
    if rustup.is_dir():
        kept["RUSTUP_HOME"] = str(rustup)
    for role in ("AUTHOR", "COMMITTER"):
        kept |= {f"GIT_{role}_NAME": "bench", f"GIT_{role}_EMAIL": "bench@example.test"}
    home.mkdir(exist_ok=True)
    return kept | {"HOME": str(home), "LANG": "C.UTF-8", "GIT_CONFIG_NOSYSTEM": "1"}


class Oracle:
    def __init__(self, language: Language, setup: Setup, folder: str, root: Path, go_cache: Path) -> None:
        """`folder` is the project's place in its repository.

        Sharing `go_cache` saves compiling the standard library. A project's own packages are keyed by their path,
        which no two clones share.
        """
        self.language, self.setup, self.folder, self.root, self.go_cache = language, setup, folder, root, go_cache
        self.outcomes: dict[str, Outcome] = {}
        self.locks: dict[frozenset[object], bytes] = {}
        self.origin = root / "origin.git"
        self._must(f"git init --bare --initial-branch=main {self.origin.name}", root)

    def outcome(self, checkout: Path) -> Outcome:
        """Of what `git add --all` would commit in the checkout."""
        (self.origin / "index").unlink(missing_ok=True)
        tree = self._must("git add --all && git write-tree", checkout, GIT_DIR=str(self.origin), GIT_WORK_TREE=".")
        if tree not in self.outcomes:
            self._must(f"git update-ref refs/heads/main $(git commit-tree -m Change {tree})", self.origin)
            with self._scratch() as clone:
                self._must(f"git clone ../{self.origin.name} .", clone)
                output = self.run(f"{self.setup.build} && {self.setup.test}", clone / self.folder).stdout
            self.outcomes[tree] = Outcome(frozenset(re.findall(self.language.passed, output)), output)
        return self.outcomes[tree]

    def lock(self, files: Files, name: str, command: str) -> bytes:
        """The lock file that the package manager writes for these files."""
        manifests = frozenset(item for item in files.items() if item[0].endswith(MANIFESTS))
        if manifests not in self.locks:
            with self._scratch() as folder:
                write(folder, files, {})
                self._must(command, folder)
                self.locks[manifests] = (folder / name).read_bytes()
        return self.locks[manifests]

    def run(self, command: str, folder: Path, **variables: str) -> subprocess.CompletedProcess[str]:
        with self._scratch() as home:
            env = environment(home) | {"TMPDIR": str(home), "GOCACHE": str(self.go_cache)} | variables
            # Left on, Go would start a process that outlives the command and writes to this home.
            (home / ".config/go/telemetry").mkdir(parents=True)
            (home / ".config/go/telemetry/mode").write_text("off")
            script = f"exec 2>&1 </dev/null; {command}"
            return subprocess.run(
                script, shell=True, cwd=folder, env=env, capture_output=True, text=True, timeout=900, check=False
            )

    def _must(self, command: str, folder: Path, **variables: str) -> str:
        result = self.run(command, folder, **variables)
        if result.returncode:
            raise SystemExit(f"`{command}` failed in the project with {self.setup.name}:\n{result.stdout}")
        return result.stdout.strip()

    @contextmanager
    def _scratch(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self.root, ignore_cleanup_errors=True) as folder:
            yield Path(folder)
