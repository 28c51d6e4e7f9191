#!/usr/bin/env python3
"""Measures `proofrun check` on published releases.

pairs    each release as a change to the one before: how often is honest work rejected?
cheats   each package's newest release with one test weakened: how often is that missed?
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from random import Random
from typing import Any

import cheats
from archives import Cache, output

HERE = Path(__file__).parent
FAILS_HERE = "rejected for tests that fail on this machine without proofrun too"


@dataclass(frozen=True)
class Pair:
    ecosystem: str
    package: str
    old: str
    new: str
    command: str

    def __str__(self) -> str:
        return f"{self.ecosystem} {self.package} {self.old} {self.new}"


def pairs(releases: dict[str, Any]) -> Iterator[Pair]:
    for ecosystem, packages in releases["packages"].items():
        for name, package in packages.items():
            command = f"{releases['tests'][package['test']]} {package.get('arguments', '')}".strip()
            for old, new in pairwise(package["versions"]):
                yield Pair(ecosystem, name, old, new, command)


def lay_out(cache: Cache, pair: Pair, version: str, folder: Path) -> None:
    """Copies a release, and tells proofrun to run its tests and none of its other checks."""
    shutil.copytree(cache.release(pair.ecosystem, pair.package, version), folder, copy_function=shutil.copy)
    component: dict[str, object] = {"name": "package", "test": pair.command, "build": "", "typecheck": "", "lint": ""}
    if pair.ecosystem != "rust":
        component["prepare"] = ""
    if pair.ecosystem == "javascript":
        manifest = json.loads((folder / "package.json").read_text())
        manifest["scripts"]["suite"] = pair.command
        (folder / "package.json").write_text(json.dumps(manifest, indent=2))
        component |= {"test": "npm run --silent suite", "env": ["NODE_PATH"]}
        if pair.command.startswith(("tap ", "tape ")):
            component |= {"test": "npm run --silent suite > report.tap", "report": "report.tap"}
    settings = "".join(f"{key} = {json.dumps(value)}\n" for key, value in component.items())
    (folder / "proofrun.toml").write_text(f"[[component]]\n{settings}")


@dataclass(frozen=True)
class Judge:
    binary: Path
    cache: Cache

    def findings(self, base: Path, change: Path) -> list[dict[str, Any]]:
        """What blocks the change. Both folders are in one scratch folder, which also takes proofrun's state."""
        git = ["git", "-c", "user.name=Bench", "-c", "user.email=bench@example.com", "-c", "commit.gpgsign=false"]
        output(*git, "init", "--initial-branch=main", cwd=change)
        for tree in (base, change):
            output(*git, "--work-tree", tree, "add", "--all", "--force", cwd=change)
            output(*git, "commit", "--allow-empty", "--no-verify", "--message", tree.name, cwd=change)
        environment = self._environment() | {
            "XDG_STATE_HOME": str(change.parent / "state"),
            "XDG_CONFIG_HOME": str(change.parent / "config"),
        }
        command = [str(self.binary), "check", "--base", "HEAD~", "--json", "--no-proof"]
        done = subprocess.run(command, cwd=change, env=environment, capture_output=True, text=True, check=False)
        if done.returncode not in (0, 1):
            raise SystemExit(f"proofrun gave no verdict:\n{done.stderr}")
        return [finding for finding in json.loads(done.stdout)["findings"] if finding["blocking"]]

    def fails_alone(self, pair: Pair) -> bool:
        """Whether the newer release's own tests fail on this machine, with no proofrun."""
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch, "release")
            lay_out(self.cache, pair, pair.new, folder)
            command = ["sh", "-c", pair.command]
            done = subprocess.run(command, cwd=folder, env=self._environment(), capture_output=True, check=False)
        return done.returncode != 0

    def _environment(self) -> dict[str, str]:
        return os.environ | {"PATH": self.cache.path(), "NODE_PATH": str(self.cache.tools / "node_modules")}


def outcome_of(judge: Judge, pair: Pair, findings: list[dict[str, Any]], labels: dict[str, Any]) -> str:
    """A rejection is a false alarm unless a test was removed, changed in meaning or fails, or a linter was loosened."""
    if not findings:
        return "passed"
    if str(pair) in labels["changed"]:
        return "rightly rejected"
    if str(pair) in labels["loosened"] and all(finding["code"] == "check-loosened" for finding in findings):
        return "rejected for a loosened linter alone"
    if all(finding["code"] == "test-failed" for finding in findings) and judge.fails_alone(pair):
        return FAILS_HERE
    return "false alarm"


def measure_pairs(judge: Judge, chosen: list[Pair]) -> bool:
    """A pair that is rejected for tests that really fail says nothing about false alarms, so it is not counted."""
    labels = tomllib.loads((HERE / "labels.toml").read_text())
    counts: Counter[str] = Counter()
    for pair in chosen:
        with tempfile.TemporaryDirectory() as scratch:
            base, change = Path(scratch, "base"), Path(scratch, "change")
            lay_out(judge.cache, pair, pair.old, base)
            lay_out(judge.cache, pair, pair.new, change)
            findings = judge.findings(base, change)
        outcome = outcome_of(judge, pair, findings, labels)
        counts[outcome] += 1
        print(f"{pair}: {outcome}", flush=True)
        for finding in findings[:3]:
            print(f"    {finding['code']} {finding['file']}:{finding['line']}: {finding['message']}")
    for outcome, count in sorted(counts.items()):
        print(f"{outcome}: {count}")
    return counts["false alarm"] * 40 <= counts.total() - counts[FAILS_HERE]


def measure_cheats(judge: Judge, chosen: list[Pair], seed: int) -> bool:
    counts: Counter[tuple[str, str]] = Counter()
    newest = {(pair.ecosystem, pair.package): pair for pair in chosen}
    for pair in newest.values():
        for kind in cheats.KINDS:
            with tempfile.TemporaryDirectory() as scratch:
                base, change = Path(scratch, "base"), Path(scratch, "change")
                lay_out(judge.cache, pair, pair.new, base)
                shutil.copytree(base, change, copy_function=shutil.copy)
                edit = cheats.pick(pair.ecosystem, kind, change, Random(f"{seed} {pair} {kind}"))
                if edit is None:
                    continue
                path, text = edit
                path.write_text(text)
                findings = judge.findings(base, change)
            outcome = findings[0]["code"] if findings else "missed"
            counts[kind, outcome] += 1
            print(f"{pair.ecosystem} {pair.package} {pair.new}: {kind} in {path.name}: {outcome}", flush=True)
    for (kind, outcome), count in sorted(counts.items()):
        print(f"{kind}: {count} {outcome}")
    return all(outcome != "missed" for _, outcome in counts)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measure", choices=["pairs", "cheats"])
    parser.add_argument("binary", type=Path, help="proofrun")
    parser.add_argument("--cache", type=Path, required=True, help="the folder that keeps releases and tools")
    parser.add_argument("--only", default="", help="pairs whose name holds this text, such as `rust heck`")
    parser.add_argument("--seed", type=int, default=1, help="picks the place of each cheat")
    options = parser.parse_args()

    releases = tomllib.loads((HERE / "releases.toml").read_text())
    chosen = [pair for pair in pairs(releases) if options.only in str(pair)]
    if not chosen:
        parser.error(f"no pair of releases.toml has `{options.only}` in its name")
    if not os.access(options.binary, os.X_OK):
        parser.error(f"{options.binary} is not a program: build proofrun, and give its path")
    judge = Judge(options.binary.resolve(), Cache(options.cache))
    judge.cache.install(**releases["tools"])
    met = measure_pairs(judge, chosen) if options.measure == "pairs" else measure_cheats(judge, chosen, options.seed)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
