"""A throwaway repository with proofrun's folders beside it, and what a command costs there."""

import json
import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    target: float | None = None


@dataclass(frozen=True)
class Cost:
    seconds: float
    #: Of the command and everything that it waited for.
    cpu_seconds: float
    #: The most that proofrun's own processes held together, with shared pages counted once. 0 unless asked for.
    megabytes: float
    stdout: str


class Workbench:
    def __init__(self, binary: Path, root: Path) -> None:
        self.binary, self.root, self.repo = binary, root, root / "repo"
        self.env = os.environ | {f"XDG_{name.upper()}_HOME": str(root / name) for name in ("state", "config", "cache")}
        self.env["GIT_CONFIG_GLOBAL"] = os.devnull
        self.repo.mkdir(parents=True)
        self.run("git", "init", "--initial-branch=main")

    def write(self, files: dict[str, str]) -> None:
        for name, text in files.items():
            (self.repo / name).parent.mkdir(parents=True, exist_ok=True)
            (self.repo / name).write_text(text)

    def append(self, name: str, text: str) -> None:
        with (self.repo / name).open("a") as file:
            file.write(text)

    def commit(self, files: dict[str, str]) -> None:
        self.write(files)
        self.run("git", "add", "--all")
        self.run("git", "-c", "gc.auto=0", "-c", "user.name=bench", "-c", "user.email=", "commit", "--message=Base")

    def use_agent(self, script: str) -> None:
        command = json.dumps(["sh", "-c", script])
        self.write({"../config/proofrun/config.toml": f'[agents.script]\nkind = "command"\ncommand = {command}\n'})

    def proofrun(self, *arguments: str, weigh: bool = False) -> Cost:
        return self.run(str(self.binary), *arguments, weigh=weigh)

    def check(self, weigh: bool = False) -> Cost:
        return self.proofrun("check", "--base", "main", "--json", "--no-proof", weigh=weigh)

    def run(self, *command: str, weigh: bool = False) -> Cost:
        """The command must succeed. Weighing takes time of its own, so it is not for what is timed closely."""
        with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
            before, start, megabytes = os.times(), time.perf_counter(), 0.0
            process = subprocess.Popen(command, cwd=self.repo, env=self.env, stdout=out, stderr=errors)
            while weigh and process.poll() is None:
                megabytes = max(megabytes, self._megabytes())
                time.sleep(min(0.01 + (time.perf_counter() - start) / 100, 0.5))
            process.wait()
            seconds, after = time.perf_counter() - start, os.times()
            out.seek(0)
            errors.seek(0)
            if process.returncode:
                raise SystemExit(f"`{' '.join(command[:8])}` failed:\n{out.read()[-3000:]}{errors.read()[-3000:]}")
            cpu = after.children_user + after.children_system - before.children_user - before.children_system
            return Cost(seconds, cpu, megabytes, out.read())

    def _megabytes(self) -> float:
        kilobytes = 0
        for process in Path("/proc").glob("[0-9]*"):
            try:
                if (process / "exe").readlink() == self.binary:
                    kilobytes += int((process / "smaps_rollup").read_text().split("\nPss:")[1].split()[0])
            except (OSError, IndexError):
                continue  # It has ended, or is somebody else's.
        return kilobytes / 1000
