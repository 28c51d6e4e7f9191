"""Attaches a probe to a runner when it is imported. Every Python process loads this, so it imports next to nothing."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType

WORK = os.environ.get("PROOFRUN_PROBE", "")


class _Watcher:
    def __init__(self) -> None:
        self.waiting = {"_pytest.config": "on_pytest", "unittest": "on_unittest"}

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        starts_pytest = name == "pytest" and "unittest" in self.waiting
        if name not in self.waiting and not starts_pytest:
            return None
        from importlib.machinery import PathFinder

        spec = PathFinder.find_spec(name, path, target)
        if spec is None or spec.loader is None:
            return None
        execute = spec.loader.exec_module

        def execute_and_attach(module: ModuleType) -> None:
            if starts_pytest:
                _without_collecting(execute, module)
            else:
                execute(module)
            probe = self.waiting.pop(name, None)
            if probe:
                __import__(f"{__name__}.{probe}", fromlist=["attach"]).attach(module)

        spec.loader.exec_module = execute_and_attach  # type: ignore[method-assign]
        return spec


def _without_collecting(execute: Callable[[ModuleType], None], module: ModuleType) -> None:
    """pytest's own modules are never garbage, yet looking for some in them takes a tenth of a short run."""
    import gc

    was_enabled = gc.isenabled()
    gc.disable()
    try:
        execute(module)
        getattr(gc, "freeze", lambda: None)()
    finally:
        if was_enabled:
            gc.enable()


def watch_imports() -> None:
    sys.meta_path.insert(0, _Watcher())
