"""Fetches published releases, and the tools that run their tests, through each ecosystem's own client."""

import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path


def output(*command: str | Path, cwd: Path) -> str:
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
    if done.returncode:
        raise SystemExit(f"`{' '.join(map(str, command))}` failed:\n{done.stderr}")
    return done.stdout


class Cache:
    """A folder that keeps what was fetched, so that a second run fetches nothing."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self.tools = self.root / "tools"

    def install(self, python: list[str], javascript: list[str]) -> None:
        stamp, wanted = self.tools / "installed", " ".join(python + javascript)
        if stamp.exists() and stamp.read_text() == wanted:
            return
        self.tools.mkdir(parents=True, exist_ok=True)
        if not (self.tools / "python").exists():
            output(sys.executable, "-m", "venv", "python", cwd=self.tools)
        output(self.tools / "python/bin/pip", "install", *python, cwd=self.tools)
        output("npm", "install", "--ignore-scripts", "--prefix", ".", *javascript, cwd=self.tools)
        stamp.write_text(wanted)

    def path(self) -> str:
        """A `PATH` that has the tools first."""
        folders = [self.tools / "python/bin", self.tools / "node_modules/.bin", os.environ["PATH"]]
        return os.pathsep.join(map(str, folders))

    def release(self, ecosystem: str, name: str, version: str) -> Path:
        """The folder that holds the files of a release's source archive."""
        home = self.root / "releases" / ecosystem / name.replace("/", "-") / version
        if not home.exists():
            home.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self.root) as scratch:
                fetch = {"python": self._sdist, "javascript": _package, "rust": _crate}[ecosystem]
                fetch(name, version, Path(scratch)).rename(home)
        return home

    def _sdist(self, name: str, version: str, scratch: Path) -> Path:
        options = ["--no-deps", "--no-binary", name, "--no-build-isolation"]
        output(self.tools / "python/bin/pip", "download", *options, f"{name}=={version}", cwd=scratch)
        return _unpacked(scratch)


def _package(name: str, version: str, scratch: Path) -> Path:
    output("npm", "pack", "--ignore-scripts", f"{name}@{version}", cwd=scratch)
    return _unpacked(scratch)


def _crate(name: str, version: str, scratch: Path) -> Path:
    manifest = '[workspace]\n[package]\nname = "fetcher"\nedition = "2021"\n[lib]\npath = "lib.rs"\n'
    (scratch / "Cargo.toml").write_text(f'{manifest}[dependencies]\n{name} = "={version}"\n')
    packages = json.loads(output("cargo", "metadata", "--format-version", "1", cwd=scratch))["packages"]
    source = next(Path(package["manifest_path"]).parent for package in packages if package["name"] == name)
    return shutil.copytree(source, scratch / "crate", ignore=shutil.ignore_patterns(".cargo-ok"))


def _unpacked(scratch: Path) -> Path:
    (archive,) = scratch.iterdir()
    with tarfile.open(archive) as files:
        files.extractall(scratch / "unpacked", filter="data")
    (top,) = (scratch / "unpacked").iterdir()
    return top
