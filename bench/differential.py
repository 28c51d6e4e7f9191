#!/usr/bin/env python3
"""Puts random changes to small projects before a warm gate, and compares each verdict with a fresh clone.

Exits 1 if `check` passes a change that has a newly red test in a fresh clone, or ends without a verdict.
"""

import argparse
import os
import shutil
import sys
import tempfile
import textwrap
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from projects import LANGUAGES
from sequence import Kind, Project, Result

CHANGES_PER_PROJECT = 25


@dataclass(frozen=True)
class Job:
    language: str
    seed: int
    changes: int


def plan(languages: list[str], changes: int, seed: int) -> list[Job]:
    """Shares the changes among the languages. Each further project of a language has the next seed."""
    jobs = []
    for index, language in enumerate(languages):
        share = len(range(index, changes, len(languages)))
        for offset, done in enumerate(range(0, share, CHANGES_PER_PROJECT)):
            jobs.append(Job(language, seed + offset, min(CHANGES_PER_PROJECT, share - done)))
    return sorted(jobs, key=lambda job: job.seed)


def describe(result: Result, binary: Path, job: Job) -> str:
    again = f"{sys.argv[0]} {binary} --language {job.language} --seed {job.seed} --changes {result.changes}"
    steps = result.steps if result.kind in (Kind.FALSE_PASS, Kind.CRASH) else result.steps[-1:]
    return f"{result.kind.value}: {again}\n" + textwrap.indent("\n".join((*steps, result.detail)), "    ")


def run(binary: Path, job: Job, root: Path) -> Counter[Kind]:
    counts: Counter[Kind] = Counter()
    with tempfile.TemporaryDirectory(dir=root, ignore_cleanup_errors=True) as folder:
        project = Project(binary, job.language, job.seed, Path(folder), root)
        for result in project.results(job.changes):
            counts[result.kind] += 1
            if result.kind not in (Kind.PASS, Kind.REJECTION):
                print(describe(result, binary, job), flush=True)
    summary = ", ".join(f"{kind.value} {counts[kind]}" for kind in Kind if counts[kind])
    print(f"{job.language}, seed {job.seed}, {project.setup.name}: {summary}", flush=True)
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="a build of proofrun")
    parser.add_argument("--changes", type=int, default=32, help="in all (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=1, help="of each language's first project (default: %(default)s)")
    parser.add_argument("--language", action="append", choices=LANGUAGES, help="may be given several times")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="projects at once (default: one a core)")
    arguments = parser.parse_args()
    if arguments.changes < 1 or arguments.jobs < 1:
        parser.error("--changes and --jobs must be at least 1")
    binary = arguments.binary.resolve()
    languages = [language for language in LANGUAGES if language in (arguments.language or LANGUAGES)]

    if tools := os.environ.get("PROOFRUN_TOOLS"):
        os.environ["PATH"] = f"{tools}/runners/node_modules/.bin{os.pathsep}{os.environ['PATH']}"
    needed = {str(binary), "git", *(tool for language in languages for tool in LANGUAGES[language].tools)}
    if missing := sorted(tool for tool in needed if not shutil.which(tool)):
        sys.exit(f"Not found: {', '.join(missing)}. Build proofrun, and `source scripts/tools.sh` for the tools.")

    jobs = plan(languages, arguments.changes, arguments.seed)
    counts: dict[str, Counter[Kind]] = {language: Counter() for language in languages}
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as root, ThreadPoolExecutor(arguments.jobs) as pool:
        for job, kinds in zip(jobs, pool.map(lambda job: run(binary, job, Path(root)), jobs), strict=True):
            counts[job.language] += kinds

    print(f"\n| | {' | '.join(languages)} |\n|{' --- |' * (len(languages) + 1)}")
    for kind in Kind:
        print(f"| {kind.value} | {' | '.join(str(counts[language][kind]) for language in languages)} |")
    print(f"\n{sum(os.times()[:4]):.0f} CPU-seconds")
    total = sum(counts.values(), Counter[Kind]())
    failed = total[Kind.FALSE_PASS] + total[Kind.CRASH]
    passed = total.total() - failed
    for kind in (Kind.PASS, Kind.REJECTION):
        if not total[kind]:
            print(f"The sample held no {kind.value}, so it shows nothing. Try more --changes.")
            failed += 1
    print(f"{passed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
