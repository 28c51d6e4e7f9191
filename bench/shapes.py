"""What the guard costs on large changes of several shapes."""

import os
import statistics
from collections.abc import Callable, Iterator
from pathlib import Path

from workbench import Figure, Workbench

BASE = {
    # The smallest suite there is, so that the cost is proofrun's own.
    "proofrun.toml": '[[component]]\nname = "fees"\ntest = "echo 1..1; echo ok 1 - fee"\nreport = "-"\n',
    "fees.py": "def fee(cents):\n    return cents // 10\n",
    "test_fees.py": "from fees import fee\n\n\ndef test_fee():\n    assert fee(2345) == 234\n",
}
FUNCTION = "def f{0}(x):\n    if x == {0}:\n        return {0} + 1\n    return x * {0}\n\n\n"
MINIFIED = "function f{0}(x){{return x==={0}?{0}+1:x*{0}}}"
BRANCH = "    v{0} = x + {0}\n    if x == {0}:\n        return v{0}\n"
TEST = "\n\ndef test_{0}():\n    assert fee({0}0) == {0}\n"


def _repeated(text: str, count: int) -> str:
    return "".join(text.format(number) for number in range(count))


SHAPES: dict[str, Callable[[int], dict[str, str]]] = {
    "small functions in a new file": lambda count: {"big.py": _repeated(FUNCTION, count)},
    "functions on one minified line": lambda count: {"big.js": _repeated(MINIFIED, count)},
    "branches in one function": lambda count: {"big.py": "def f(x):\n" + _repeated(BRANCH, count)},
    "rows in a table": lambda count: {"big.py": "T = {\n" + _repeated("    {0}: 'v{0}',\n", count) + "}\n"},
    "levels of nesting": lambda count: {"big.js": "x = " + "[" * count + "]" * count},
    "tests added to a file": lambda count: {"test_fees.py": BASE["test_fees.py"] + _repeated(TEST, count)},
    "new files": lambda count: {f"shop/m{number}.py": FUNCTION.format(number) for number in range(count)},
}


def _cpu_seconds(bench: Workbench, files: dict[str, str]) -> float:
    """Of a whole `check`, whatever its verdict."""
    bench.run("sh", "-c", "git checkout --quiet . && git clean -dfq")
    bench.write(files)
    command = ("sh", "-c", '"$0" check --base main --json; test $? -le 1', str(bench.binary))
    return statistics.median(bench.run(*command).cpu_seconds for _ in range(3))


def guard(bench: Workbench) -> Iterator[Figure]:
    bench.commit(BASE)
    for name, shape in SHAPES.items():
        small, large = (_cpu_seconds(bench, shape(count)) for count in (300, 3000))
        yield Figure(f"CPU for 3,000 {name}, in that for 300", large / small, 12)
    bundle = Path(os.environ["PROOFRUN_TOOLS"], "runners/node_modules/mocha/mocha.js").read_text()
    yield Figure(
        f"CPU seconds for mocha's {len(bundle) // 1000} kB bundle", _cpu_seconds(bench, {"mocha.js": bundle}), 3
    )
