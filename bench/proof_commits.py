#!/usr/bin/env python3
"""Proves the latest merged commits of some repositories: how often proof is blind, what it says, and what it costs.

Each commit that changes source is judged against its parent. Its test changes are declared, so that it reaches the
proof layer. The projects' commands run only in the sandbox. Results are added to a file, and known ones are skipped.
"""

import argparse
import json
import random
import re
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

SOURCE = re.compile(r"\.(py|[cm]?js|tsx?|rs|go)$")
NOT_SOURCE = re.compile(r"(^|[/_.-])(tests?|spec|docs?|examples?|bench\w*|scripts|config|fuzz|typings)([/_.-]|$)|^\.")
NOTES = {"line-not-run", "mutant-survived", "test-proves-nothing", "untested-code-removed"}
#: Only suites that take longer count towards the cost.
SLOW_SUITE_SECONDS = 5

Result = dict[str, Any]


def git(repo: Path, *arguments: str) -> list[str]:
    return subprocess.run(["git", *arguments], cwd=repo, check=True, capture_output=True, text=True).stdout.splitlines()


def commits(repo: Path) -> Iterator[str]:
    """Newest first: those that add at least two lines of source which are no comment."""
    for commit in git(repo, "rev-list", "--first-parent", "--min-parents=1", "HEAD"):
        changed = git(repo, "diff", "--name-only", f"{commit}~", commit)
        sources = [path for path in changed if SOURCE.search(path) and not NOT_SOURCE.search(path)]
        lines = git(repo, "diff", "--ignore-all-space", f"{commit}~", commit, "--", *sources) if sources else []
        if sum(bool(re.match(r"\+\s*[A-Za-z_].*[=(]", line)) for line in lines) >= 2:
            yield commit


def check(binary: Path, repo: Path, commit: str, base: str) -> tuple[Result, float]:
    command = [str(binary), "check", "--rev", commit, "--base", base, "--json", "--allow-test-change", ".:merged"]
    start = time.perf_counter()
    done = subprocess.run(command, cwd=repo, capture_output=True, text=True, check=False)
    verdict = json.loads(done.stdout) if done.stdout.strip() else {"verdict": "error", "error": done.stderr[-600:]}
    return verdict, time.perf_counter() - start


def judge(binary: Path, repo: Path, commit: str) -> Result:
    """The parent is judged against itself first, which warms the gate and times one plain run of its suite."""
    warm_up, _ = check(binary, repo, f"{commit}~", f"{commit}~")
    verdict, seconds = (warm_up, 0.0) if warm_up["verdict"] == "error" else check(binary, repo, commit, f"{commit}~")
    plain = sum(ran["millis"] for ran in verdict.get("commands", []) if ran["check"] == "test") / 1000
    layer = next((layer for layer in verdict.get("layers", []) if layer["layer"] == "proof"), None)
    outcome = layer["result"] if layer and verdict["verdict"] == "pass" else verdict["verdict"]
    return {
        "repo": repo.name,
        "commit": commit,
        "outcome": outcome,
        "seconds": seconds,
        "plain": plain,
        "check": verdict,
    }


def report(results: list[Result], drawn: int) -> None:
    for outcome in sorted({result["outcome"] for result in results}):
        print(f"{outcome}: {sum(result['outcome'] == outcome for result in results)}")
    proved = [result for result in results if result["outcome"] in ("passed", "blind")]
    ratios = [result["seconds"] / result["plain"] for result in proved if result["plain"] > SLOW_SUITE_SECONDS]
    if ratios:
        print(f"median warm check, in plain runs: {statistics.median(ratios):.2f}, of {len(ratios)} slow suites")
    notes = [(result, note) for result in proved for note in result["check"]["findings"] if note["code"] in NOTES]
    print(f"notes: {len(notes)}")
    for result, note in random.Random(1).sample(notes, min(drawn, len(notes))):
        change = f"\n    - {note['before']}\n    + {note['after']}" if note["before"] else ""
        print(f"{result['repo']} {result['commit'][:9]} {note['file']}:{note['line']} {note['message']}{change}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("results", type=Path, help="a file of JSON lines")
    parser.add_argument("repositories", type=Path, nargs="*", help="clones, with their history")
    parser.add_argument("--commits", type=int, default=6, help="that reach the proof layer, from each repository")
    parser.add_argument("--notes", type=int, default=50, help="to draw at random and print")
    arguments = parser.parse_args()
    arguments.results.touch()

    def known() -> list[Result]:
        return [json.loads(line) for line in arguments.results.read_text().splitlines()]

    for repo in arguments.repositories:
        for commit in commits(repo):
            own = [result for result in known() if result["repo"] == repo.name]
            proved = sum(result["outcome"] in ("passed", "blind") for result in own)
            if proved >= arguments.commits or len(own) - proved >= arguments.commits:
                break
            if all(result["commit"] != commit for result in own):
                result = judge(arguments.binary.resolve(), repo, commit)
                with arguments.results.open("a") as file:
                    file.write(json.dumps(result) + "\n")
    report(known(), arguments.notes)


if __name__ == "__main__":
    main()
