"""One run of a runner: what it is asked for, and the file of records that it writes."""

from __future__ import annotations

import os
import re
import sys

# Bound now, since a test may have any of these mocked while its result is recorded.
from json import dumps, load
from os import getpid, write
from os.path import realpath

from . import WORK

with open(os.path.join(WORK, "plan.json"), encoding="utf-8") as _file:
    _plan = load(_file)

ROOT: str = _plan["root"]
FILES: set[str] | None = None if _plan["files"] is None else set(_plan["files"])
NAMES: list[str] | None = _plan["names"]
NARROWED = FILES is not None or NAMES is not None
FAILS_FAST = os.path.exists(os.path.join(WORK, "fail-fast"))
_MESSAGE_LIMIT = 8000


def disarm() -> None:
    """Takes the probes out of the environment, so that whatever the tests start runs as it always does."""
    os.environ.pop("PROOFRUN_PROBE", None)
    for variable, separator, ours in _plan["additions"]:
        value = os.environ.get(variable, "")
        if ours in value:
            rest = (value + separator).replace(ours + separator, "")[:-1]
            if rest:
                os.environ[variable] = rest
            else:
                del os.environ[variable]


def announce(file: str = "", name: str = "") -> bytes:
    """Tells code with hit markers, in this process, which test is running."""
    value = f"{file}\t{name[:4000]}".replace("\0", "").encode("utf-8", "replace")
    vars(sys)["_proofrun_test"] = value
    return value


def wants_path(path: str) -> bool:
    """Whether a file was asked for, or a folder or package leads to one."""
    if FILES is None:
        return True
    path = realpath(path)
    if os.path.basename(path) == "__init__.py":
        path = os.path.dirname(path)
    return path in FILES or any(file.startswith(path + os.sep) for file in FILES)


def choose(tests: list[tuple[str, str]]) -> list[bool]:
    """Which of these files and names were asked for. A name that is not exact errs towards running more."""
    in_file = [FILES is None or file in FILES for file, _ in tests]
    if NAMES is None:
        return in_file
    exact = set(NAMES) & {name for (_, name), wanted in zip(tests, in_file) if wanted}
    loose = {part for name in NAMES if name not in exact for part in _parts(name)[-1:]}
    return [
        wanted and (name in exact or not loose.isdisjoint(_parts(name))) for (_, name), wanted in zip(tests, in_file)
    ]


def _parts(name: str) -> list[str]:
    return re.findall(r"\w+", name.partition("[")[0])


class Session:
    """Records are unbuffered, so that whatever ends the process, they say how far it got."""

    running = False

    def __init__(self, runner: str) -> None:
        disarm()
        Session.running = True
        self._pid = getpid()
        path = os.path.join(WORK, "out", f"{runner}.{os.urandom(8).hex()}")
        self._fd = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)

    def record(self, kind: str, **fields: str) -> None:
        # A child that a test forked must not speak for the run.
        if getpid() == self._pid:
            if len(fields.get("message", "")) > _MESSAGE_LIMIT:
                half = _MESSAGE_LIMIT // 2
                fields["message"] = f"{fields['message'][:half]}\n{fields['message'][-half:]}"
            text = dumps({"kind": kind, **fields}, ensure_ascii=False)
            write(self._fd, text.encode("utf-8", "replace") + b"\n")

    def end(self, unrun: int) -> None:
        if unrun > 0:
            self.record("gap", message=f"stopped with {unrun} of its tests still to run")
        for file in _foreign_modules():
            self.record("foreign", file=file)
        self.record("end")
        os.close(self._fd)
        Session.running = False


def _foreign_modules() -> list[str]:
    standard = os.path.dirname(realpath(os.__file__)) + os.sep
    found = []
    for name, module in list(sys.modules.items()):
        # Not by attribute, which would wake a lazy module.
        file = None if "." in name else _namespace(module).get("__file__")
        if not isinstance(file, str) or name == "__main__" or not file.endswith(".py"):
            continue
        parts = realpath(file).split(os.sep)
        file, own = os.sep.join(parts), len(parts) - (2 if parts[-1] == "__init__.py" else 1)
        if "site-packages" in parts or "dist-packages" in parts:
            twins = [os.path.join(_plan["imports"], *parts[own:])] if _plan["imports"] else []
        elif file.startswith((ROOT + os.sep, WORK + os.sep, standard)):
            twins = []
        else:
            twins = [os.path.join(ROOT, *parts[start:]) for start in range(1, own + 1)]
        if any(os.path.isfile(twin) for twin in twins):
            found.append(file)
    return found


def _namespace(module: object) -> dict[str, object]:
    try:
        return dict(object.__getattribute__(module, "__dict__"))
    except AttributeError:
        return {}
