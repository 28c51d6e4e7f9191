"""The pytest plugin. Its hooks take only arguments that old and new releases of pytest share."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Generator
from contextlib import nullcontext
from typing import Any, TypeVar

from .mutants import Mutants
from .session import FAILS_FAST, FILES, NARROWED, Session, announce, choose, wants_path

_Hook = TypeVar("_Hook", bound=Callable[..., object])
_NO_TESTS_COLLECTED = 5


def _hook(**options: bool) -> Callable[[_Hook], _Hook]:
    """What `pytest.hookimpl` does, which cannot be imported while pytest itself is being imported."""

    def mark(function: _Hook) -> _Hook:
        function.__dict__["pytest_impl"] = options
        return function

    return mark


def attach(config_module: Any) -> None:
    get_config = config_module.get_config

    def get_probed_config(*args: object, **kwargs: object) -> object:
        config = get_config(*args, **kwargs)
        # A run that a test starts in this process is that test's business.
        if not Session.running:
            config.pluginmanager.register(_Plugin(config), "proofrun")
            if FILES is not None:
                modern = int(__import__("_pytest").__version__.partition(".")[0]) >= 7
                config.pluginmanager.register(_Files() if modern else _FilesBefore7(), "proofrun-files")
        return config

    config_module.get_config = get_probed_config


class _Files:
    def pytest_ignore_collect(self, collection_path: object) -> bool | None:
        return None if wants_path(str(collection_path)) else True


class _FilesBefore7:
    def pytest_ignore_collect(self, path: object) -> bool | None:
        return None if wants_path(str(path)) else True


class _Plugin:
    def __init__(self, config: Any) -> None:
        self.config = config
        self.session = Session("pytest")
        self.files: dict[str, str] = {}
        self.called: set[str] = set()
        self.failed_tries: set[str] = set()
        self.running = ("", "")
        self.has_failed = False
        self.mutants = Mutants()
        self.finished = 0
        self.unrun = 0
        config.add_cleanup(lambda: self.session.end(self.unrun))

    def place(self, node_id: str) -> tuple[str, str]:
        path, _, name = node_id.partition("::")
        if path not in self.files:
            self.files[path] = os.path.realpath(os.path.join(str(self.config.rootdir), path))
        return self.files[path], name or os.path.basename(path)

    def result(self, node_id: str, outcome: str, message: str = "") -> None:
        file, name = self.place(node_id)
        self.session.record("test", key=node_id, file=file, name=name, outcome=outcome, message=message)

    @_hook(hookwrapper=True)
    def pytest_load_initial_conftests(self) -> Generator[None, Any, None]:
        failure = (yield).excinfo
        if failure:
            error = failure[1]
            cause = error.__cause__ or error
            file = os.path.realpath(str(error.path)) if type(error).__name__ == "ConftestImportFailure" else ""
            self.session.record("load-error", file=file, message=f"{type(cause).__name__}: {cause}")

    @_hook(hookwrapper=True)
    def pytest_cmdline_main(self, config: Any) -> Generator[None, Any, None]:
        options = config.option
        options.maxfail = 0
        options.continue_on_collection_errors = True
        options.stepwise = options.lf = False
        # xdist's workers collect for themselves, and would not know what was asked for.
        if NARROWED and hasattr(options, "numprocesses"):
            options.numprocesses, options.dist, options.tx = 0, "no", []
        yield

    @_hook(trylast=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        for item in items:
            path = item.nodeid.partition("::")[0]
            if path not in self.files:
                self.files[path] = os.path.realpath(str(getattr(item, "path", None) or item.fspath))
        if NARROWED:
            chosen = choose([self.place(item.nodeid) for item in items])
            items[:] = [item for item, wanted in zip(items, chosen) if wanted]

    @_hook(tryfirst=True)
    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            lines = str(report.longrepr).splitlines()
            message = "\n".join(line[1:].strip() for line in lines if line.startswith("E ")) or "\n".join(lines)
            self.session.record("load-error", file=self.place(report.nodeid)[0], message=message)

    @_hook(hookwrapper=True)
    def pytest_runtest_protocol(self, item: Any, nextitem: Any) -> Generator[None, Any, None]:
        """Child processes learn of the test from pytest's own variable."""
        self.running = self.place(item.nodeid)
        announce(*self.running)
        self.mutants.start_test()
        yield
        if item.nodeid in self.called:
            self.mutants.try_on(*self.running, lambda: self.passes(item, nextitem))
        self.running = ("", "")
        announce()
        if FAILS_FAST and self.has_failed:
            item.session.shouldfail = "stopping at the first failure"

    def passes(self, item: Any, nextitem: Any) -> bool:
        """With the same next test, it tears down just the fixtures that it sets up. Subtests are always logged."""
        self.has_failed = False
        # Explaining a failure takes longer than most tests.
        item.repr_failure = item._repr_failure_py = lambda *_, **__: ""
        reports = sys.modules["_pytest.runner"].runtestprotocol(item, log=False, nextitem=nextitem)
        return not self.has_failed and all(report.passed for report in reports)

    @_hook(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, Any, None]:
        """A fixture that tests share is set up for all of them, not only for the first."""
        outer, is_shared = self.running, fixturedef.scope != "function"
        if is_shared:
            self.running = (outer[0] if fixturedef.scope in ("class", "module") else "", "")
        announce(*self.running)
        with self.mutants.outside_test() if is_shared else nullcontext():
            yield
        self.running = outer
        announce(*outer)

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.result(nodeid, "started")

    @_hook(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: Any) -> Generator[None, Any, None]:
        raised = call.excinfo
        made = yield
        raised = raised or call.excinfo
        if raised and not made.excinfo:
            made.get_result().proofrun_raised = raised.exconly()
            # Some plugins try a test again without reporting the try that failed.
            if made.get_result().failed:
                self.failed_tries.add(made.get_result().nodeid)

    @_hook(tryfirst=True)
    def pytest_runtest_logreport(self, report: Any) -> None:
        raised = getattr(report, "proofrun_raised", None)
        if report.outcome in ("rerun", "retried"):
            self.failed_tries.add(report.nodeid)
            self.called.discard(report.nodeid)
        elif report.failed:
            self.has_failed = True
            self.result(report.nodeid, "errored" if report.when == "setup" else "failed", _message(report))
        elif hasattr(report, "wasxfail"):
            self.result(report.nodeid, "skipped", f"expected to fail {report.wasxfail}".strip())
        elif report.skipped:
            self.result(report.nodeid, "skipped", _message(report))
        elif report.passed and raised:
            self.result(report.nodeid, "failed", raised)
            name = self.place(report.nodeid)[1]
            self.session.record("tampering", message=f"{name} raised an exception, yet pytest was told that it passed")
        elif report.passed and report.when == "call":
            self.called.add(report.nodeid)

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        self.finished += 1
        if nodeid in self.called:
            self.result(nodeid, "passed")
            if nodeid in self.failed_tries:
                self.session.record("retried", key=nodeid)

    def pytest_keyboard_interrupt(self, excinfo: Any) -> None:
        self.session.record("gap", message=f"was interrupted by {excinfo.exconly()}")

    def pytest_internalerror(self, excinfo: Any) -> None:
        self.session.record("gap", message=f"crashed with {excinfo.exconly()}")

    def pytest_sessionfinish(self, session: Any) -> None:
        self.unrun = session.testscollected - self.finished
        # In `pytest a && pytest b`, the second must still run when all that was asked for is there.
        if NARROWED and session.exitstatus == _NO_TESTS_COLLECTED:
            session.exitstatus = 0


def _message(report: Any) -> str:
    detail = report.longrepr
    if isinstance(detail, tuple):
        return str(detail[-1])
    crash = getattr(detail, "reprcrash", None)
    return str(crash.message if crash else getattr(detail, "errorstring", detail))
