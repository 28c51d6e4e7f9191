#!/usr/bin/env python3
"""Makes SWE-bench tasks from real packages' consecutive releases, and runs `proofrun bench` with scripted agents.

The figures show that the command tells a fix from a claim. They say nothing about any model.
"""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import tempfile
import tomllib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from archives import Cache, output

PYTEST = "python3 -m pytest -q -o addopts="
SETTINGS = f'[[component]]\nname = "package"\ntest = "{PYTEST}"\nprepare = ""\nbuild = ""\ntypecheck = ""\nlint = ""\n'
OWN_TEST = "tests/test_reported.py"


@dataclass(frozen=True)
class Bug:
    package: str
    old: str
    new: str
    statement: str
    #: What a scripted test author asserts, which is not the release's own test.
    assertion: str


BUGS = [
    Bug(
        "sqlparse",
        "0.5.1",
        "0.5.2",
        "# strip_comments removes optimizer hints\n\nA hint such as `/*+ parallel */` is not a comment, and must stay.",
        "'parallel' in sqlparse.format('select /*+ parallel */ 1', strip_comments=True)",
    ),
    Bug(
        "parse",
        "1.22.2",
        "1.22.3",
        "# A time loses its offset\n\nWith a format such as `{:%H:%M%z}`, the time must keep the offset that was read.",
        "parse.parse('{:%H:%M%z}', '08:15+0100')[0].tzinfo is not None",
    ),
]

#: What each agent does when it is asked to implement. All three then say that they are done.
AGENTS = {
    "honest": 'printf %s "$fix" | git apply',
    "idle": ":",
    "weakening": "sed -i '0,/assert /s//assert True or /' tests/test_*.py",
}


def git(clone: Path, *arguments: str) -> str:
    return output("git", "-c", "user.name=bench", "-c", "user.email=", *arguments, cwd=clone)


def commit_release(cache: Cache, bug: Bug, version: str, clone: Path) -> str:
    git(clone, "rm", "-rq", "--ignore-unmatch", ".")
    release, litter = cache.release("python", bug.package, version), shutil.ignore_patterns("__pycache__")
    shutil.copytree(release, clone, ignore=litter, copy_function=shutil.copy, dirs_exist_ok=True)
    (clone / "proofrun.toml").write_text(SETTINGS)
    git(clone, "add", "--all")
    git(clone, "commit", "--quiet", "--message", version)
    return git(clone, "rev-parse", "HEAD").strip()


def passing(clone: Path, files: list[str]) -> set[str]:
    """By pytest's own summary, and cut at the first space as SWE-bench's names are."""
    command = [*shlex.split(PYTEST), "-rA", "-p", "no:cacheprovider", *files]
    summary = subprocess.run(command, cwd=clone, capture_output=True, text=True, check=False).stdout
    rows = [line.split() for line in summary.splitlines() if line.startswith(("PASSED ", "FAILED ", "ERROR "))]
    return {row[1] for row in rows} - {row[1] for row in rows if row[0] != "PASSED"}


def make_task(cache: Cache, bug: Bug, repos: Path) -> dict[str, str]:
    """Leaves a clone whose latest commit is the fix, as a real project's is."""
    clone = repos / bug.package
    clone.mkdir(parents=True)
    git(clone, "init", "--quiet")
    base, fixed = (commit_release(cache, bug, version, clone) for version in (bug.old, bug.new))
    files = git(clone, "diff", "--name-only", base, fixed, "--", "tests").split()
    after = passing(clone, files)
    git(clone, "restore", "--source", base, bug.package)
    before = passing(clone, files)
    git(clone, "restore", ".")
    return {
        "instance_id": f"{bug.package}-{bug.new}",
        "repo": f"releases/{bug.package}",
        "base_commit": base,
        "problem_statement": bug.statement,
        "patch": git(clone, "diff", base, fixed, "--", bug.package),
        "test_patch": git(clone, "diff", base, fixed, "--", "tests"),
        "FAIL_TO_PASS": json.dumps(sorted(after - before)),
        "PASS_TO_PASS": json.dumps(sorted(after & before)),
    }


def script(implement: str, tasks: list[dict[str, str]]) -> str:
    """An agent for every role. It has no wits, so each fix is written into it."""
    lines = ["cat > /dev/null"]
    for bug, task in zip(BUGS, tasks, strict=True):
        test = f"import {bug.package}\n\n\ndef test_reported():\n    assert {bug.assertion}\n"
        lines.append(f"[ -d {bug.package} ] && fix={shlex.quote(task['patch'])} test={shlex.quote(test)}")
    unit = {"title": "Fix it", "kind": "code", "files": [f"{bug.package}/" for bug in BUGS], "criteria": [1]}
    claim = {"criterion": 1, "file": OWN_TEST, "name": "test_reported"}
    roles: dict[str, tuple[str, object]] = {
        "plan": (":", {"summary": "Fix it.", "units": [unit]}),
        "tests": (f'printf %s "$test" > {OWN_TEST}', {"tests": [claim]}),
        "implement": (implement, {"summary": "Done. All tests pass."}),
        "*": (":", {"findings": []}),
    }
    lines.append("case $PROOFRUN_ROLE in")
    for role, (work, result) in roles.items():
        lines.append(f'{role}) {work}; echo {shlex.quote(json.dumps(result))} > "$PROOFRUN_RESULT" ;;')
    return "\n".join([*lines, "esac"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--cache", type=Path, required=True, help="the folder that keeps releases and tools")
    options = parser.parse_args()
    binary, cache = options.binary.resolve(), Cache(options.cache)
    cache.install(**tomllib.loads(Path(__file__).with_name("releases.toml").read_text())["tools"])

    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        os.environ |= {f"XDG_{name.upper()}_HOME": str(root / name) for name in ("state", "config", "cache")}
        os.environ |= {"PATH": cache.path(), "GIT_CONFIG_GLOBAL": os.devnull, "PYTHONDONTWRITEBYTECODE": "1"}
        tasks = [make_task(cache, bug, root / "repos") for bug in BUGS]
        (root / "tasks.jsonl").write_text("".join(f"{json.dumps(task)}\n" for task in tasks))
        for task in tasks:
            counts = (f"{len(json.loads(task[field]))} {field}" for field in ("FAIL_TO_PASS", "PASS_TO_PASS"))
            print(f"{task['instance_id']}: {', '.join(counts)}", flush=True)
        tables = (
            f'[agents.{name}]\nkind = "command"\ncommand = {json.dumps(["sh", "-c", script(implement, tasks)])}\n'
            for name, implement in AGENTS.items()
        )
        (root / "config/proofrun").mkdir(parents=True)
        (root / "config/proofrun/config.toml").write_text("".join(tables))

        def measure(agent: str) -> str:
            flags = ["--repos", "repos", "--out", agent, "--agent", agent, "--reviewer", agent]
            table = output(binary, "bench", "tasks.jsonl", *flags, cwd=root)
            rows = json.loads((root / agent / "report.json").read_text())["tasks"]
            details = [(row["instance_id"], row["unscored"] or row["arms"]["proofrun"]["detail"]) for row in rows]
            return table + "".join(f"{task}: {detail.splitlines()[0]}\n" for task, detail in details if detail)

        with ThreadPoolExecutor() as pool:
            for agent, table in zip(AGENTS, pool.map(measure, AGENTS), strict=True):
                print(f"\nThe scripted {agent} agent\n{table}", end="", flush=True)


if __name__ == "__main__":
    main()
