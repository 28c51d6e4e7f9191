"""Watches the outermost unittest suite, whichever program runs it."""

from __future__ import annotations

import os
import sys
import traceback
from collections.abc import Callable, Iterator
from fnmatch import fnmatch
from functools import lru_cache
from os import environb
from typing import Any

from .mutants import Mutants
from .session import FAILS_FAST, FILES, NARROWED, Session, announce, choose, disarm, wants_path

_SET_UP = {"setUp", "asyncSetUp"}


def attach(unittest: Any) -> None:
    loader = unittest.TestLoader
    run, match_path, load_name = unittest.TestSuite.run, loader._match_path, loader.loadTestsFromName

    def probed_run(suite: Any, result: Any, *args: object, **kwargs: object) -> object:
        if Session.running:
            return run(suite, result, *args, **kwargs)
        probe = _Probe(suite, result)
        try:
            return run(suite, result, *args, **kwargs)
        finally:
            probe.end()

    # Loading disarms too, since a test module may copy the environment when it is imported.
    def probed_match_path(self: Any, path: str, full_path: str, pattern: str) -> bool:
        disarm()
        is_wanted = Session.running or wants_path(full_path) or not _are_discovered(pattern)
        return is_wanted and bool(match_path(self, path, full_path, pattern))

    def probed_load_name(self: Any, name: str, module: object = None) -> object:
        disarm()
        try:
            return load_name(self, name, module)
        except Exception:
            if Session.running or isinstance(sys.exc_info()[1], unittest.SkipTest):
                raise
            # unittest survives only an ImportError here, and any other would hide every other module.
            return unittest.loader._make_failed_import_test(name, self.suiteClass)[0]

    unittest.TestSuite.run = probed_run
    loader._match_path = probed_match_path
    loader.loadTestsFromName = probed_load_name


class _Probe:
    def __init__(self, suite: Any, result: Any) -> None:
        self.session = Session("unittest")
        self.result = result
        self.real_paths: dict[str, str] = {}
        if NARROWED:
            tests = list(_leaves(suite))
            chosen = choose([self.place(test) for test in tests])
            _prune(suite, {id(test) for test, wanted in zip(tests, chosen) if wanted or _is_stand_in(test)})
        self.places = {test.id(): self.place(test) for test in _leaves(suite) if not _is_stand_in(test)}
        self.waiting = set(self.places)
        self.mutants = Mutants()
        self.passed: Any = None
        result.failfast = FAILS_FAST
        self.observers: dict[str, Callable[..., None]] = {
            "startTest": self.started,
            "stopTest": self.stopped,
            "addSuccess": self.succeeded,
            "addFailure": self.raised,
            "addError": self.raised,
            "addSubTest": lambda test, subtest, error: self.raised(test, error, subtest) if error else None,
            "addSkip": lambda test, reason: self.report(test, "skipped", str(reason)),
            "addExpectedFailure": lambda test, error: self.report(test, "skipped", "expected to fail"),
            "addUnexpectedSuccess": lambda test: self.report(test, "failed", "passed, but was expected to fail"),
        }
        for method, observer in self.observers.items():
            if hasattr(result, method):
                setattr(result, method, _observed(getattr(result, method), observer))

    def end(self) -> None:
        for method in self.observers:
            vars(self.result).pop(method, None)
        self.session.end(len(self.waiting))

    def place(self, test: Any) -> tuple[str, str]:
        doctest = getattr(test, "_dt_test", None)
        if doctest:
            return self.real(doctest.filename or ""), f"doctest {doctest.name}"
        module = getattr(test, "_testFunc", type(test)).__module__
        name = test.id()
        name = name[len(module) + 1 :].replace(".", "::", 1) if name.startswith(module + ".") else name
        return self.real(getattr(sys.modules.get(module), "__file__", None) or ""), name

    def real(self, path: str) -> str:
        if path not in self.real_paths:
            self.real_paths[path] = path and os.path.realpath(path)
        return self.real_paths[path]

    def started(self, test: Any) -> None:
        self.report(test, "started")
        _announce(*self.places.get(test.id(), ("", "")))
        self.mutants.start_test()

    def succeeded(self, test: Any) -> None:
        self.report(test, "passed")
        self.passed = test

    def stopped(self, test: Any) -> None:
        if test is self.passed and test.id() in self.places:
            self.mutants.try_on(*self.places[test.id()], lambda: _passes(test))
        _announce("", "")

    def raised(self, test: Any, error: Any, subtest: Any = None) -> None:
        message = "".join(traceback.format_exception_only(error[0], error[1])).strip()
        if type(test).__name__ == "_FailedTest":
            # The text is a whole traceback, in which only the exception's own lines are not indented.
            causes = [
                line for line in message.splitlines()[1:] if line[:1].strip() and not line.startswith("Traceback")
            ]
            file = _module_file(test._testMethodName)
            self.session.record("load-error", file=file, message="\n".join(causes) or message)
            return
        if subtest is not None:
            message = f"{subtest._subDescription()} {message}"
        in_set_up = any(frame.f_code.co_name in _SET_UP for frame, _ in traceback.walk_tb(error[2]))
        self.report(test, "errored" if in_set_up else "failed", message)

    def report(self, test: Any, outcome: str, message: str = "") -> None:
        kind = type(test).__name__
        if kind == "_ErrorHolder":
            self.fixture(test.id(), outcome, message)
        elif not _is_stand_in(test):
            test = test.test_case if kind == "_SubTest" else test
            key = test.id()
            self.record(key, self.places.get(key) or self.place(test), outcome, message)

    def fixture(self, description: str, outcome: str, message: str) -> None:
        """A class or module fixture, described as `setUpClass (module.Class)`, stands for the tests in it."""
        method, _, owner = description.rstrip(")").partition(" (")
        if method.startswith("setUp") and outcome != "skipped":
            outcome = "errored"
        for key, place in self.places.items():
            if key.startswith(owner + "."):
                self.record(key, place, outcome, f"{method}: {message}")

    def record(self, key: str, place: tuple[str, str], outcome: str, message: str) -> None:
        self.waiting.discard(key)
        self.session.record("test", key=key, file=place[0], name=place[1], outcome=outcome, message=message)


@lru_cache(maxsize=None)
def _are_discovered(pattern: str) -> bool:
    """Whether discovery opens each file that was asked for. Any other's tests come by `load_tests` or an import."""
    return all(fnmatch(os.path.basename(file), pattern) for file in FILES or ())


def _passes(test: Any) -> bool:
    result = sys.modules["unittest"].TestResult()
    # Django sets a test's database up when the test is called, and not in `run`.
    type(test)(test._testMethodName)(result)
    return bool(result.wasSuccessful())


def _announce(file: str, name: str) -> None:
    environb[b"PROOFRUN_TEST"] = announce(file, name)


def _observed(method: Callable[..., object], observer: Callable[..., None]) -> Callable[..., object]:
    def call(*args: object, **kwargs: object) -> object:
        observer(*args, *kwargs.values())
        return method(*args, **kwargs)

    return call


def _is_stand_in(test: object) -> bool:
    """The loader makes up a test for a module that fails to import, or skips itself."""
    return type(test).__module__ == "unittest.loader"


def _leaves(suite: Any) -> Iterator[Any]:
    for test in suite._tests:
        if hasattr(test, "_tests"):
            yield from _leaves(test)
        elif hasattr(test, "id"):
            yield test


def _prune(suite: Any, keep: set[int]) -> None:
    suite._tests = [test for test in suite._tests if hasattr(test, "_tests") or id(test) in keep]
    for test in suite._tests:
        if hasattr(test, "_tests"):
            _prune(test, keep)


def _module_file(name: str) -> str:
    """`name` is dotted, or only its last part when the module was named on the command line."""
    dotted = [argument for argument in sys.argv[1:] if name in argument.replace("/", ".").split(".")]
    for candidate in [name, *dotted]:
        parts = candidate.replace("/", ".").split(".")
        stem = os.path.join(*parts[: parts.index(name) + 1] if name in parts else parts)
        for folder in sys.path:
            for file in (f"{stem}.py", os.path.join(stem, "__init__.py")):
                if os.path.isfile(os.path.join(folder, file)):
                    return os.path.realpath(os.path.join(folder, file))
    return ""
