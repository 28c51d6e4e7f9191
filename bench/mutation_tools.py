#!/usr/bin/env python3
"""Proves one 30-line change with proofrun and with each language's own mutation tool, held to those lines.

It needs cargo-mutants and mutmut on PATH, and installs Stryker with npm. Each side runs once to warm up, and then three
times in turn, each after a new edit to a comment. Times are medians.
"""

import argparse
import json
import re
import shutil
import statistics
import tempfile
from collections.abc import Callable
from pathlib import Path

from workbench import Workbench

#: The change, in the syntax that Rust and JavaScript share. The other two are derived from it.
FUNCTIONS = """\
fn postage(grams) {
    if (grams > 2000) {
        return 1290;
    }
    if (grams > 500) {
        return 690;
    }
    return 270;
}

fn discount(cents, items) {
    let percent = 0;
    if (items >= 10) {
        percent = percent + 5;
    }
    if (cents > 50000) {
        percent = percent + 3;
    }
    return cents * percent / 100;
}

fn total(cents, items, grams) {
    let sum = cents - discount(cents, items);
    if (sum < 10000 || grams > 5000) {
        sum = sum + postage(grams);
    }
    if (items > 100 && sum > 90000) {
        sum = sum - 1000;
    }
    return sum;
}
"""
#: No test has over 100 items, and none is at a boundary.
CASES = {
    "postage(100)": 270,
    "postage(900)": 690,
    "postage(3000)": 1290,
    "discount(1000, 1)": 0,
    "discount(1000, 20)": 50,
    "discount(60000, 20)": 4800,
    "total(1000, 1, 100)": 1270,
    "total(20000, 20, 100)": 19000,
}
OLD_TESTS = 20

#: Runs the other tool, and gives its time, its mutants and its survivors.
Tool = Callable[[], tuple[float, int, int]]


def python(bench: Workbench) -> tuple[str, str, Tool]:
    source = re.sub(r"if \((.*)\) \{", r"if \1:", FUNCTIONS).replace("fn ", "def ").replace(") {", "):")
    source = re.sub(r"(?m)^ *\}\n|;|let ", "", source).replace("||", "or").replace("&&", "and").replace("/", "//")

    def tests(module: str, cases: dict[str, int]) -> str:
        each = (
            f"\n\ndef test_{n}():\n    assert {module}.{call} == {it}\n" for n, (call, it) in enumerate(cases.items())
        )
        return f"import {module}\n" + "".join(each)

    bench.commit(
        {
            "proofrun.toml": '[[component]]\nname = "shop"\nprepare = ""\ntest = "python3 -m pytest"\n',
            ".gitignore": "mutants/\n__pycache__/\n",
            "setup.cfg": "[mutmut]\npaths_to_mutate=shipping.py\nalso_copy=old.py\n",
            "old.py": "def twice(number):\n    return number * 2\n",
            "tests/test_old.py": tests("old", {f"twice({n})": n * 2 for n in range(OLD_TESTS)}),
        }
    )
    bench.write({"shipping.py": source, "tests/test_shipping.py": tests("shipping", CASES)})

    def mutmut() -> tuple[float, int, int]:
        shutil.rmtree(bench.repo / "mutants", ignore_errors=True)
        seconds = bench.run("mutmut", "run").seconds
        results = bench.run("mutmut", "results", "--all", "true").stdout
        return seconds, results.count("__mutmut_"), results.count(": survived")

    return "shipping.py", "#", mutmut


def javascript(bench: Workbench) -> tuple[str, str, Tool]:
    def tests(module: str, cases: dict[str, int]) -> str:
        each = (f"test('{call}', () => {{\n  expect(it.{call}).toBe({value});\n}});\n" for call, value in cases.items())
        return f"import {{ expect, test }} from 'vitest';\nimport * as it from './{module}.js';\n" + "".join(each)

    packages = {"vitest": "2.1.9", "@stryker-mutator/core": "8.7.1", "@stryker-mutator/vitest-runner": "8.7.1"}
    bench.commit(
        {
            "package.json": json.dumps(
                {"type": "module", "scripts": {"test": "vitest run"}, "devDependencies": packages}
            ),
            ".gitignore": "node_modules/\nreports/\n.stryker-tmp/\n",
            "old.js": "export function twice(number) {\n  return number * 2;\n}\n",
            "old.test.js": tests("old", {f"twice({n})": n * 2 for n in range(OLD_TESTS)}),
        }
    )
    bench.run("npm", "install", "--no-package-lock", "--no-audit", "--no-fund")
    bench.write(
        {"shipping.js": FUNCTIONS.replace("fn ", "export function "), "shipping.test.js": tests("shipping", CASES)}
    )

    def stryker() -> tuple[float, int, int]:
        flags = ("--mutate", "shipping.js", "--testRunner", "vitest", "--reporters", "json")
        seconds = bench.run("node_modules/.bin/stryker", "run", *flags).seconds
        mutants = json.loads((bench.repo / "reports/mutation/mutation.json").read_text())["files"]["shipping.js"][
            "mutants"
        ]
        return seconds, len(mutants), sum(mutant["status"] == "Survived" for mutant in mutants)

    return "shipping.js", "//", stryker


def rust(bench: Workbench) -> tuple[str, str, Tool]:
    def typed(found: re.Match[str]) -> str:
        return f"pub fn {found[1]}({', '.join(f'{name}: i64' for name in found[2].split(', '))}) -> i64"

    def tests(cases: dict[str, int]) -> str:
        each = enumerate(cases.items())
        return "".join(
            f"#[test]\nfn case_{n}() {{\n    assert_eq!(shop::{call}, {it});\n}}\n" for n, (call, it) in each
        )

    source = re.sub(r"if \((.*)\) \{", r"if \1 {", re.sub(r"fn (\w+)\((.*)\)", typed, FUNCTIONS)).replace(
        "let ", "let mut "
    )
    old = "pub fn twice(number: i64) -> i64 {\n    number * 2\n}\n"
    bench.commit(
        {
            "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n',
            ".gitignore": "/target\n/Cargo.lock\n/mutants.out*\n",
            "src/lib.rs": old,
            "tests/old.rs": tests({f"twice({n})": n * 2 for n in range(OLD_TESTS)}),
        }
    )
    bench.write({"src/lib.rs": f"{old}\n{source}", "tests/shipping.rs": tests(CASES)})

    def cargo_mutants() -> tuple[float, int, int]:
        (bench.root / "change.diff").write_text(bench.run("git", "diff").stdout)
        # It exits with 2 if any mutant survives.
        seconds = bench.run("sh", "-c", "cargo mutants --in-diff ../change.diff; [ $? -le 2 ]").seconds
        outcomes = json.loads((bench.repo / "mutants.out/outcomes.json").read_text())
        return seconds, outcomes["total_mutants"], outcomes["missed"]

    return "src/lib.rs", "//", cargo_mutants


def compare(bench: Workbench, source: str, comment: str, tool: Tool) -> float:
    ours, theirs = [], []
    for number in range(4):
        bench.append(source, f"{comment} Edit {number}.\n")
        ours.append(bench.proofrun("check", "--base", "main", "--json"))
        theirs.append(tool())
    proof = json.loads(ours[-1].stdout)["proof"]
    own, other = statistics.median(cost.seconds for cost in ours[1:]), statistics.median(run[0] for run in theirs[1:])
    survivors = proof["mutants"] - proof["mutants_caught"]
    print(f"proofrun: {own:.1f} s, {proof['mutants']} mutants, {survivors} survive")
    print(f"{tool.__name__}: {other:.1f} s, {theirs[-1][1]} mutants, {theirs[-1][2]} survive")
    print(f"ratio: {own / other:.2f} (target 0.5)")
    return own / other


def main() -> int:
    languages = {language.__name__: language for language in (python, javascript, rust)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--only", choices=languages)
    arguments, ratios = parser.parse_args(), []
    for name, language in languages.items():
        if arguments.only in (None, name):
            with tempfile.TemporaryDirectory() as root:
                bench = Workbench(arguments.binary.resolve(), Path(root))
                ratios.append(compare(bench, *language(bench)))
    return int(max(ratios) > 0.5)


if __name__ == "__main__":
    raise SystemExit(main())
