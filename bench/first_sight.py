#!/usr/bin/env python3
"""Judges repositories with no configuration: an honest commit must pass, and a planted bug must fail a test.

At least 95% as many tests must run as under the project's own command. The clones are left as they are, and the
projects' commands run only in the sandbox. Results are added to a file, and known ones are skipped.
"""

import argparse
import json
import tempfile
import tomllib
from collections import Counter
from pathlib import Path

from merged_commits import Result, check, git


def commit_line(repo: Path, case: Result, new: bytes) -> str:
    """A commit on the case's own, in which `new` stands for its line."""
    git(repo, "checkout", "--quiet", "--detach", case["commit"])
    path, at = repo / case["file"], case["line"] - 1
    lines = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join([*lines[:at], new, *lines[at + 1 :]]))
    git(repo, "-c", "user.name=bench", "-c", "user.email=", "commit", "--quiet", "--all", "--message=Edit a line")
    return git(repo, "rev-parse", "HEAD")[0]


def judge(binary: Path, repo: Path, case: Result) -> Result:
    """The honest commit puts a comment above the case's line, and the other swaps an operator or a word in it."""
    git(repo, "checkout", "--quiet", "--detach", case["commit"])
    line = (repo / case["file"]).read_bytes().splitlines(keepends=True)[case["line"] - 1]
    indent, ending = line.removesuffix(line.lstrip()), line.removeprefix(line.rstrip())
    comment = indent + (b"#" if case["language"] == "python" else b"//") + b" The usual case." + ending
    old, new = (word.encode() for word in case["swap"])
    honest, planted = (
        check(binary, repo, commit_line(repo, case, text), case["commit"], "--no-proof")[0]
        for text in (comment + line, line.replace(old, new, 1))
    )
    runs = [run["counts"] for run in honest.get("commands", []) if run["check"] == "test" and run["counts"]]
    ran = sum(counts["passed"] + counts["failed"] for counts in runs)
    failed = any(finding["code"] == "test-failed" and finding["blocking"] for finding in planted.get("findings", []))
    misses = {
        f"the honest commit: {honest['verdict']}": honest["verdict"] != "pass",
        f"the bug failed no test: {planted['verdict']}": not failed,
        f"{ran} of {case['tests']} tests ran": ran < 0.95 * case["tests"],
    }
    return {"misses": [text for text, missed in misses.items() if missed], "honest": honest, "planted": planted}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("results", type=Path, help="a file of JSON lines")
    parser.add_argument("clones", type=Path, nargs="*", help="each in a folder that is named as its repository is")
    parser.add_argument("--list", type=Path, default=Path(__file__).with_suffix(".toml"))
    arguments = parser.parse_args()
    cases = {case["name"].split("/")[1]: case for case in tomllib.loads(arguments.list.read_text())["repositories"]}
    arguments.results.touch()

    def known() -> list[Result]:
        return [json.loads(line) for line in arguments.results.read_text().splitlines()]

    for clone in arguments.clones:
        case = cases[clone.name]
        if not any(result["name"] == case["name"] for result in known()):
            with tempfile.TemporaryDirectory() as scratch, arguments.results.open("a") as file:
                git(Path(scratch), "clone", "--quiet", "--no-checkout", str(clone.resolve()), clone.name)
                file.write(json.dumps(case | judge(arguments.binary.resolve(), Path(scratch, clone.name), case)) + "\n")
    for result in known():
        if result["misses"]:
            print(result["name"], "; ".join(result["misses"]))
    right = Counter(result["language"] for result in known() if not result["misses"])
    for language, count in Counter(result["language"] for result in known()).items():
        print(f"{language}: {right[language]} of {count}")


if __name__ == "__main__":
    main()
