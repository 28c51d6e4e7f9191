"""Runs a test again, in a forked process, with each mutant that it reached. That spares starts of the runner."""

from __future__ import annotations

import builtins
import gc
import json
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic, time
from typing import Any

from .session import announce

#: The seconds that one mutant may take. For the tests that are left then, one more start of the runner is cheaper.
_BUDGET = 0.3
_FAILED, _MISSED, _NOT_REACHED = 1, 0, 2
#: It breaks nothing. As with any mutant, the points that are reached are not recorded.
_NO_MUTANT = 1 << 30


class Mutants:
    def __init__(self) -> None:
        self.plan: dict[str, Any] = {}
        self.spent: dict[int, float] = {}
        self.caught: set[int] = set()
        #: The points of the tests that were repeated with no mutant, and of those that then took another path.
        self.repeated: set[int] = set()
        self.stateful: set[int] = set()
        self.started = 0.0

    def start_test(self) -> None:
        _markers()[1].clear()
        self.started = monotonic()

    @contextmanager
    def outside_test(self) -> Iterator[None]:
        """For work that a repeat of the running test leaves out."""
        own = set(_markers()[1])
        yield
        _markers()[1].intersection_update(own)

    def try_on(self, file: str, name: str, passes: Callable[[], bool]) -> None:
        """Call it when the test has passed. `passes` runs it once more."""
        folder, reached = _markers()
        if not reached:
            return
        if not self.plan:
            with open(os.path.join(folder, "plan"), encoding="utf-8") as text:
                self.plan = json.load(text)
        limit = 1 + 10 * (monotonic() - self.started)
        # A new test has to show for itself that it notices something.
        must_notice = name not in self.plan["old_tests"].get(file, [name])
        is_repeatable = False
        for mutant, point in sorted(self.plan["mutants"], key=lambda pair: pair[0] in self.caught):
            is_wanted = must_notice or (mutant not in self.caught and self.spent.get(mutant, 0) < _BUDGET)
            if point not in reached or not is_wanted or time() > self.plan["until"]:
                continue
            before = monotonic()
            result = _forked(mutant, {point}, limit, file, name, passes)
            self.spent[mutant] = self.spent.get(mutant, 0) + monotonic() - before
            if not reached <= self.repeated or (result == _FAILED and not is_repeatable):
                again = _forked(_NO_MUTANT, set(reached), limit, file, name, passes)
                if again == _FAILED:
                    return  # It cannot be run twice, so its failure says nothing.
                self.repeated |= reached
                if again == _NOT_REACHED:
                    self.stateful |= reached  # What the first run left, such as a cache, may hide a mutant.
            is_repeatable = True
            if result == _FAILED:
                self.caught.add(mutant)
                must_notice = False
            if result == _FAILED or (result == _MISSED and point not in self.stateful):
                with open(os.path.join(folder, "caught" if result == _FAILED else "missed"), "ab") as record:
                    record.write(b"%d\t%s\n" % (mutant, announce(file, name).replace(b"\n", b"\x1e")))
        announce()


def _markers() -> tuple[str, set[int]]:
    """Where marked code keeps its records, and the points that it has reached. There are none in other code."""
    markers: tuple[str, set[int]] = vars(sys).get("_proofrun_markers", ("", set()))
    return markers


def _forked(mutant: int, points: set[int], limit: float, file: str, name: str, passes: Callable[[], bool]) -> int:
    child = os.fork()
    if child == 0:
        result = _FAILED
        try:
            gc.freeze()  # A collection would copy every page.
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.setitimer(signal.ITIMER_REAL, limit)
            vars(builtins)["__proofrun_mutant__"] = mutant
            os.environ["PROOFRUN_MUTANT"] = str(mutant)
            _markers()[1].clear()
            announce(file, name)
            if passes():
                folder, reached = _markers()
                if mutant == _NO_MUTANT:
                    # As at import, what ran only the first time ran for all the tests that follow.
                    with open(os.path.join(folder, "hits"), "ab") as record:
                        record.write(b"".join(b"%d\t\t\n" % point for point in points - reached))
                result = _MISSED if points <= reached else _NOT_REACHED
        finally:
            os._exit(result)
    status = os.waitpid(child, 0)[1]
    return os.WEXITSTATUS(status) if os.WIFEXITED(status) and os.WEXITSTATUS(status) <= _NOT_REACHED else _FAILED
