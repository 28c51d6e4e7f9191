"""What `proofrun check` costs, in plain runs of the same suite."""

import json
import shutil
import statistics
from collections.abc import Iterator

from archives import Cache
from workbench import Figure, Workbench

PYTEST = ("python3", "-m", "pytest")


def _generate(bench: Workbench, files: int, tests: int, work: int) -> None:
    """A project whose tests each loop `work` times, twenty to a file."""
    test = "\n\ndef test_{0}():\n    assert count(range({1})) == {1}\n"
    module = "from tally import count\n" + "".join(test.format(number, work + number) for number in range(20))
    tree = {f"tests/test_{number}.py": module for number in range(tests // 20)}
    tree |= {f"notes/{number // 100}/{number}.txt": f"{number}\n" for number in range(files - len(tree))}
    tree["tally.py"] = "def count(items):\n    return len(list(items))\n"
    bench.commit(tree | {"proofrun.toml": f'[[component]]\nname = "tally"\ntest = "{" ".join(PYTEST)}"\n'})


def _ratios(bench: Workbench, source: str, edit: str, *plain: str) -> tuple[float, float]:
    """The first check and the median later one, each after a new edit and against a plain run after that same edit."""
    ratios = []
    for number in range(6):
        bench.append(source, edit.replace("N", str(number)))
        ratios.append(bench.check().seconds / bench.run(*plain).seconds)
    return ratios[0], statistics.median(ratios[1:])


def python(bench: Workbench) -> Iterator[Figure]:
    _generate(bench, files=5000, tests=2000, work=100_000)
    first, later = _ratios(bench, "tally.py", "last_edit = N\n", *PYTEST)
    yield Figure("first `check`, in plain test runs", first, 2.3)
    yield Figure("later `check`, in plain test runs", later, 1.15)


def growth(bench: Workbench) -> Iterator[Figure]:
    sizes = []
    for tenths in (1, 10):
        sized = Workbench(bench.binary, bench.root / str(tenths))
        _generate(sized, files=5000 * tenths, tests=2000 * tenths, work=0)
        sized.append("tally.py", "# first\n")
        sized.check()
        sized.append("tally.py", "# later\n")
        cost = sized.check(weigh=True)
        # The canary runs beside the suite, so its time is not taken off as well.
        commands = json.loads(cost.stdout)["commands"]
        tests = sum(command["millis"] for command in commands if command["check"] == "test") / 1000
        sizes.append((cost.seconds - tests, cost.megabytes))
    (small_time, small_memory), (time, memory) = sizes
    yield Figure("own time at 50,000 files and 20,000 tests, in that at a tenth", time / small_time, 10)
    yield Figure("own memory there, in that at a tenth", memory / small_memory, 10)
    yield Figure("own memory there, MB", memory, 50)


def _later(bench: Workbench, name: str, source: str, edit: str, files: dict[str, str], *plain: str) -> Iterator[Figure]:
    commands = "".join(f'{key} = ""\n' for key in ("build", "typecheck", "lint", "format"))
    files["proofrun.toml"] = f'[[component]]\nname = "it"\ntest = "{" ".join(plain)}"\n{commands}'
    bench.write(files)
    bench.run(*plain)
    bench.commit({})
    _, later = _ratios(bench, source, edit, *plain)
    yield Figure(f"later `check` of {name}, in its `{' '.join(plain)}`", later, 1.3)


def _crate(bench: Workbench, name: str, version: str) -> Iterator[Figure]:
    shutil.copytree(Cache(bench.root).release("rust", name, version), bench.repo, dirs_exist_ok=True)
    edit = "/// An edit.\npub fn edit_N() -> u32 { N }\n"
    yield from _later(bench, name, "src/lib.rs", edit, {".gitignore": "/target\n"}, "cargo", "test")


def crate(bench: Workbench) -> Iterator[Figure]:
    for name, version in (("url", "2.5.7"), ("serde_urlencoded", "0.7.1")):
        yield from _crate(Workbench(bench.binary, bench.root / name), name, version)


def vitest(bench: Workbench) -> Iterator[Figure]:
    shutil.copytree(Cache(bench.root).release("javascript", "zod", "3.25.76") / "src/v3", bench.repo / "v3")
    bench.write({"package.json": json.dumps({"type": "module", "scripts": {"test": "vitest run"}})})
    bench.run("npm", "install", "--save-dev", "vitest@3.2")
    settings = "{alias: {'zod/v3': '/v3/index.ts'}, include: ['v3/tests/[a-d]*.test.ts']}"
    files = {".gitignore": "/node_modules\n", "vitest.config.js": f"export default {{test: {settings}}};\n"}
    yield from _later(bench, "zod", "v3/types.ts", "export const editN = N;\n", files, "npm", "test")


def go(bench: Workbench) -> Iterator[Figure]:
    bench.run("sh", "-c", "cd .. && apt-get download golang-github-google-go-cmp-dev && dpkg-deb --extract ./*.deb deb")
    shutil.copytree(bench.root / "deb/usr/share/gocode/src/github.com/google/go-cmp", bench.repo, dirs_exist_ok=True)
    # After an edit that leaves a test's binary as it was, `go test` repeats that test's last result and runs nothing.
    edit = "var EditN int\nfunc init() { EditN++ }\n"
    yield from _later(bench, "go-cmp", "cmp/compare.go", edit, {}, "go", "test", "./...")
