# Uses `posix` and not `os`, so that it works while a test has `os` or `open` mocked.
import builtins
import sys
from posix import O_APPEND, O_RDONLY, O_WRONLY, close, environ, read, write
from posix import open as open_file

state = vars(sys)
seen = {-1: object()}
reached: "set[int]" = set()
state["_proofrun_markers"] = ("$folder", reached)


def is_importing() -> bool:
    """A module is imported once, for all the tests that follow."""
    frame = sys._getframe()
    while frame.f_back and not frame.f_code.co_filename.startswith("<frozen importlib"):
        frame = frame.f_back
    return frame.f_back is not None


def hit(point: int) -> None:
    test = state.get("_proofrun_test") or environ.get(b"PROOFRUN_TEST") or environ.get(b"PYTEST_CURRENT_TEST") or b"\t"
    if seen.get(point) is not test:
        seen[point] = test
        reached.add(point)
        if vars(builtins)["__proofrun_mutant__"] >= 0:
            return
        if b"\t" not in test:
            test = test.rpartition(b" ")[0].replace(b"::", b"\t", 1)
        lines = b"%d\t%s\n" % (point, test.replace(b"\n", b"\x1e"))
        if is_importing():
            lines += b"%d\t\t\n" % point
        try:
            file = open_file("$folder/hits", O_WRONLY | O_APPEND)
            write(file, lines)
            close(file)
        except OSError:
            del seen[point]


try:
    switch = open_file("$folder/mutant", O_RDONLY)
    mutant = int(environ.get(b"PROOFRUN_MUTANT") or read(switch, 32))
    close(switch)
except (OSError, ValueError):
    mutant = -1
vars(builtins).update(__proofrun_mutant__=mutant, __proofrun_hit__=hit)
