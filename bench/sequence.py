"""One project's random sequence of changes, each put before both the gate and a fresh clone.

The sequence depends on the language and the seed alone, and never on what the gate says.
"""

import json
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from random import Random

from edits import Editor
from fresh_clone import Oracle, Outcome, environment
from projects import LANGUAGES
from projects.common import AT_RUN_TIME
from projects.template import File, Files, Values, assemble, render, write
from workbench import Workbench

#: The findings that say that an install, a build or a test failed.
RED_CODES = {
    "baseline-unusable",
    "build-failed",
    "did-not-run",
    "load-failed",
    "no-tests",
    "prepare-failed",
    "test-command-failed",
    "test-failed",
    "test-lost",
    "test-unstable",
    "timed-out",
    "typecheck-failed",
}


class Kind(Enum):
    PASS = "right pass"
    REJECTION = "right rejection"
    OTHER_REJECTION = "rejected for another reason"
    FALSE_ALARM = "false alarm"
    FALSE_PASS = "false pass"
    CRASH = "crash"


@dataclass(frozen=True)
class Result:
    kind: Kind
    #: What was done to the project, up to this change.
    steps: tuple[str, ...]
    detail: str

    @property
    def changes(self) -> int:
        """How many it takes to get here again."""
        return max(1, sum(step.startswith("check") for step in self.steps))


class Project:
    def __init__(self, binary: Path, language: str, seed: int, root: Path, caches: Path) -> None:
        """The projects of one run share `caches`, so that Go's standard library is not compiled for each."""
        self.random = Random(f"{language} {seed}")
        self.language = LANGUAGES[language]
        self.setup = self.language.setups[seed % len(self.language.setups)]
        self.parts = (*self.setup.parts, *self.random.sample(AT_RUN_TIME, 3))
        self.folder = self.random.choice((".", ".", "service"))
        self.is_built_in_checkout = self.random.random() < 0.5
        self.templates = assemble(self.language, self.setup, self.parts)
        self.templates[".gitignore"] += ".cache/\n*_local*\n"
        self.files: Files = {}

        self.bench = Workbench(binary, root)
        folders = {name: value for name, value in self.bench.env.items() if value.startswith(f"{root}/")}
        self.bench.env = environment(root / "home") | folders | {"XDG_CACHE_HOME": str(caches / "gate")}
        self.oracle = Oracle(self.language, self.setup, self.folder, root, caches / "go")
        self.steps = [f"start with {self.setup.name}, in {self.folder}"]

    def results(self, changes: int) -> Iterator[Result]:
        """One for each change, and one for the check that warms the gate if that does not pass."""
        editor = Editor(self.parts, self.random)
        values = base_values = editor.start()
        base = self._start(values)
        self.bench.write({"README.md": "A project that warms the gate.\n"})
        self.steps.append("warm the gate with an edit to the README")
        if (warming := self._judge(base, base)).kind is not Kind.PASS:
            yield warming
        self.bench.run("git", "checkout", "README.md")

        for _ in range(changes):
            edits = []
            for _ in range(self.random.choice((1, 1, 1, 2))):
                edits.append(editor.edit(values))
                values = {**values, edits[-1].part: edits[-1].after}
            self._write(values)
            state = self.random.choice(("committed", "committed", "staged", "uncommitted", "uncommitted"))
            if state == "committed":
                self.bench.run("git", "add", "--all")
                self.bench.run("git", "commit", "--allow-empty", "--message=Change")
            elif state == "staged":
                self.bench.run("git", "add", "--all")
            self.steps.append(f"check, {state}: {'; '.join(map(str, edits))}")
            fresh = self.oracle.outcome(self.bench.repo)
            yield self._judge(base, fresh)

            # Now and then a change with one red test is merged, so that some bases are red.
            is_green = base.passed <= fresh.passed
            merge_chance = 0.4 if is_green else 0.08 if len(fresh.passed) == len(self.parts) - 1 else 0
            if self.random.random() < merge_chance:
                self._merge()
                base, base_values = fresh, values
            elif self.random.random() < (0.5 if is_green else 0.85):
                self.steps.append("discard the change")
                self.bench.run("git", "reset", "main")
                values = base_values

    def _start(self, values: Values) -> Outcome:
        self._write(values)
        if self.setup.configured:
            keys = {"name": "app", "path": self.folder, **self.setup.configured}
            lines = "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())
            self.bench.write({"proofrun.toml": f"[[component]]\n{lines}"})
        self.bench.commit({"README.md": "A project.\n"})
        self.bench.run("git", "switch", "--create", "change")
        base = self.oracle.outcome(self.bench.repo)
        if base.passed != {part.name for part in self.parts}:
            raise SystemExit(f"The project with {self.setup.name} does not start green:\n{base.output}")
        self._build_in_checkout()
        return base

    def _write(self, values: Values) -> None:
        files = render(self.templates, values)
        if self.setup.lock:
            files[self.setup.lock[0]] = File(self.oracle.lock(files, *self.setup.lock))
        write(self.bench.repo / self.folder, files, self.files)
        self.files = files

    def _merge(self) -> None:
        self.steps.append("merge the change")
        self.bench.run("git", "add", "--all")
        self.bench.run("git", "commit", "--allow-empty", "--message=Merge")
        self.bench.run("git", "branch", "--force", "main")
        if self.random.random() < 0.3:
            self._build_in_checkout()

    def _build_in_checkout(self) -> None:
        """Leaves what an owner's checkout has, for the gate to borrow. Over old output, the build may fail."""
        if self.is_built_in_checkout:
            self.steps.append("install and build in the checkout")
            self.oracle.run(self.setup.build, self.bench.repo / self.folder)

    def _judge(self, base: Outcome, fresh: Outcome) -> Result:
        steps = tuple(self.steps)
        command = [str(self.bench.binary), "check", "--base", "main", "--json"]
        try:
            check = subprocess.run(
                command,
                cwd=self.bench.repo,
                env=self.bench.env,
                capture_output=True,
                text=True,
                timeout=900,
                check=False,
            )
        except subprocess.TimeoutExpired as error:
            return Result(Kind.CRASH, steps, str(error))
        try:
            report = json.loads(check.stdout)
        except json.JSONDecodeError:
            report = {}
        if (check.returncode, report.get("verdict")) not in ((0, "pass"), (1, "reject")):
            return Result(Kind.CRASH, steps, f"exit {check.returncode}\n{check.stdout[-1000:]}{check.stderr[-2000:]}")

        newly_red = ", ".join(sorted(base.passed - fresh.passed))
        if check.returncode == 0:
            if not newly_red:
                return Result(Kind.PASS, steps, "")
            detail = f"newly red: {newly_red}" if fresh.passed else f"no test passes:\n{fresh.output[-600:]}"
            return Result(Kind.FALSE_PASS, steps, f"in a fresh clone, {detail}")
        blocking = [finding for finding in report["findings"] if finding["blocking"]]
        detail = "\n".join(f"{finding['code']}: {finding['message']}" for finding in blocking[:3])
        if not any(finding["code"] in RED_CODES for finding in blocking):
            return Result(Kind.OTHER_REJECTION, steps, detail)
        return Result(Kind.REJECTION if newly_red else Kind.FALSE_ALARM, steps, detail)
