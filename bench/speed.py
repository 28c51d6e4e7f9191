#!/usr/bin/env python3
"""Measures what proofrun costs on top of the work that it must do. Exits 1 if a figure is over its target."""

import argparse
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import checks
import installs
import shapes
import tickets
from workbench import Figure, Workbench

BENCHMARKS: dict[str, Callable[[Workbench], Iterator[Figure]]] = {
    "ticket": tickets.one,
    "start-up": tickets.start_up,
    "check": checks.python,
    "crate": checks.crate,
    "vitest": checks.vitest,
    "go": checks.go,
    "growth": checks.growth,
    "guard": shapes.guard,
    "installs": installs.first_dependency,
    "backlog": tickets.hundred,
    "ls": tickets.listing,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="a release build of proofrun")
    parser.add_argument("--only", action="append", choices=BENCHMARKS, help="may be given several times")
    arguments = parser.parse_args()
    missed = 0
    print("| | Measured | Target |\n| --- | --- | --- |")
    for name in arguments.only or BENCHMARKS:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as root:
            for figure in BENCHMARKS[name](Workbench(arguments.binary.resolve(), Path(root))):
                is_missed = figure.target is not None and figure.value > figure.target
                target = "" if figure.target is None else f"{figure.target:,g}{', missed' * is_missed}"
                print(f"| {figure.name} | {round(figure.value, 2):,g} | {target} |", flush=True)
                missed += is_missed
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
