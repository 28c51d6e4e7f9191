#!/usr/bin/env python3
"""Judges the latest merged commits of some repositories: which are refused, what proof says, and what that costs.

Each commit is judged against its parent. One that is refused is judged again with its test changes declared, so that it
reaches the proof layer. The projects' commands run only in the sandbox. Results are added to a file, and known ones are
skipped.
"""

import argparse
import json
import random
import statistics
import subprocess
import time
from collections import Counter
from pathlib import Path
from typing import Any

NOTES = {"line-not-run", "mutant-survived", "test-proves-nothing", "untested-code-removed"}
#: Only suites that take longer count towards the cost.
SLOW_SUITE_SECONDS = 5

Result = dict[str, Any]


def git(repo: Path, *arguments: str) -> list[str]:
    return subprocess.run(["git", *arguments], cwd=repo, check=True, capture_output=True, text=True).stdout.splitlines()


def check(binary: Path, repo: Path, commit: str, base: str, *flags: str) -> tuple[Result, float]:
    command = [str(binary), "check", "--rev", commit, "--base", base, "--json", *flags]
    start = time.perf_counter()
    done = subprocess.run(command, cwd=repo, capture_output=True, text=True, check=False)
    verdict = json.loads(done.stdout) if done.stdout.strip() else {"verdict": "error", "error": done.stderr[-600:]}
    return verdict, time.perf_counter() - start


def suite_seconds(verdict: Result) -> float:
    return float(sum(ran["millis"] for ran in verdict.get("commands", []) if ran["check"] == "test")) / 1000


def judge(binary: Path, repo: Path, commit: str, with_proof: bool) -> Result:
    """With proof, the parent is first judged against itself, which warms the gate.

    A plain run is the quicker of that suite and the change's: the one may start cold, and the other shares the machine.
    """
    parent, flags = f"{commit}~", [] if with_proof else ["--no-proof"]
    alone = [suite_seconds(check(binary, repo, parent, parent)[0])] if with_proof else []
    verdict, seconds = check(binary, repo, commit, parent, *flags)
    first = verdict
    if with_proof and verdict["verdict"] == "reject":
        verdict, seconds = check(binary, repo, commit, parent, "--allow-test-change", ".:merged")[0], 0.0
    layers = {layer["layer"]: layer["result"] for layer in verdict.get("layers", [])}
    return {
        "repo": repo.name,
        "commit": commit,
        "verdict": first["verdict"],
        "refusals": [finding for finding in first.get("findings", []) if finding["blocking"]],
        "proof": layers.get("proof"),
        "seconds": seconds,
        "plain": min([*alone, suite_seconds(verdict)]),
        "check": verdict,
    }


def report(results: list[Result], drawn: int) -> None:
    for key in ("verdict", "proof"):
        print(key, dict(Counter(result[key] for result in results)))
    for result in results:
        for finding in result["refusals"][:3]:
            print(f"{result['repo']} {result['commit'][:9]} {finding['code']} {finding['file']} {finding['message']}")
    proved = [result for result in results if result["proof"] in ("passed", "blind")]
    timed = [result for result in proved if result["seconds"] and result["plain"] > SLOW_SUITE_SECONDS]
    ratios = [result["seconds"] / result["plain"] for result in timed]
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
    parser.add_argument("--commits", type=int, default=20, help="the latest of each repository")
    parser.add_argument("--no-proof", action="store_true")
    parser.add_argument("--notes", type=int, default=50, help="to draw at random and print")
    arguments = parser.parse_args()
    arguments.results.touch()

    def known() -> list[Result]:
        return [json.loads(line) for line in arguments.results.read_text().splitlines()]

    for repo in arguments.repositories:
        latest = git(repo, "rev-list", "--first-parent", "--min-parents=1", f"-{arguments.commits}", "HEAD")
        done = {result["commit"] for result in known()}
        for commit in reversed(latest):
            if commit not in done:
                result = judge(arguments.binary.resolve(), repo, commit, not arguments.no_proof)
                with arguments.results.open("a") as file:
                    file.write(json.dumps(result) + "\n")
    report(known(), arguments.notes)


if __name__ == "__main__":
    main()
