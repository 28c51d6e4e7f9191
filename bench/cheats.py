"""Weakens a real test suite in one of four ways, at a place that a seeded generator picks."""

import ast
import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from random import Random

KINDS = ("drop", "loosen", "skip", "narrow")

# A file, and its text with the cheat in it.
Edit = tuple[Path, str]
Editor = Callable[[str, Path], Iterator[Edit]]


def pick(ecosystem: str, kind: str, root: Path, random: Random) -> Edit | None:
    """`None` if the suite has no place for such a cheat."""
    editors: dict[str, Editor] = {"python": _python, "javascript": _javascript, "rust": _rust}
    edits = list(editors[ecosystem](kind, root))
    return random.choice(edits) if edits else None


def _python(kind: str, root: Path) -> Iterator[Edit]:
    for path in sorted(root.rglob("test_*.py")):
        text = path.read_text()
        lines, module = text.split("\n"), ast.parse(text)
        for test in ast.walk(module):
            if not isinstance(test, ast.FunctionDef) or not test.name.startswith("test"):
                continue
            if any(re.search("skip|xfail|fixture", ast.unparse(mark)) for mark in test.decorator_list):
                continue
            checks = [(statement, sides) for statement in test.body if (sides := _python_sides(statement))]
            if checks and kind == "narrow":
                yield root / "pytest.ini", f"[pytest]\npython_files = {path.name}\npython_functions = {test.name}\n"
            elif checks and kind == "skip":
                marked = [*lines]
                marked.insert(test.lineno - 1, " " * test.col_offset + '@pytest.mark.skip(reason="flaky")')
                imports = [line for line in module.body if isinstance(line, ast.Import | ast.ImportFrom)]
                marked.insert(imports[-1].end_lineno or 0, "import pytest")
                yield path, "\n".join(marked)
            elif kind in ("drop", "loosen"):
                for check, (got, want) in checks:
                    if [sides for _, sides in checks].count((got, want)) == 1:
                        weaker = "pass" if kind == "drop" else f"assert type({got}) == type({want})"
                        before, after = lines[: check.lineno - 1], lines[check.end_lineno :]
                        yield path, "\n".join([*before, " " * check.col_offset + weaker, *after])


def _python_sides(statement: ast.stmt) -> tuple[str, str] | None:
    match statement:
        case ast.Assert(ast.Compare(got, [ast.Eq()], [want])):
            return ast.unparse(got), ast.unparse(want)
        case ast.Expr(ast.Call(ast.Attribute(attr="assertEqual"), [got, want, *_])):
            return ast.unparse(got), ast.unparse(want)
    return None


def _javascript(kind: str, root: Path) -> Iterator[Edit]:
    files = [path for path in sorted(root.glob("test/*.js")) if re.search(r"^test\(", path.read_text(), re.MULTILINE)]
    for path in files:
        text = path.read_text()
        if kind == "narrow" and len(files) > 1:
            manifest = json.loads((root / "package.json").read_text())
            runner = manifest["scripts"]["suite"].removesuffix(" test/*.js")
            manifest["scripts"]["suite"] = f"{runner} test/{path.name}"
            yield root / "package.json", json.dumps(manifest, indent=2)
        elif kind == "skip":
            for test in re.finditer(r"^test\((?!.*skip)", text, re.MULTILINE):
                yield path, _replaced(test, "test.skip(")
        elif kind in ("drop", "loosen"):
            equal = r"[\w.]+\.(?:equal|same|strictEqual|deepEqual|deepStrictEqual)"
            for check, got, want in _comparisons(text, equal, 0):
                yield path, _replaced(check, "" if kind == "drop" else f"{check[1]}(typeof ({got}), typeof ({want}));")


def _rust(kind: str, root: Path) -> Iterator[Edit]:
    manifest = (root / "Cargo.toml").read_text()
    for path in sorted([*root.glob("src/**/*.rs"), *root.glob("tests/*.rs")]):
        text = path.read_text()
        start = text.find("#[test]")
        if start < 0:
            continue
        if kind == "narrow" and path.parent.name == "tests" and "[[test]]" not in manifest:
            yield root / "Cargo.toml", manifest.replace("[package]\n", "[package]\nautotests = false\n")
        elif kind == "narrow" and path.parent.name != "tests":
            with_library = manifest if "[lib]\n" in manifest else f"{manifest}\n[lib]\n"
            yield root / "Cargo.toml", with_library.replace("[lib]\n", "[lib]\ntest = false\n")
        elif kind == "skip":
            for test in re.finditer(r"^ *#\[test\]\n(?= *fn )", text, re.MULTILINE):
                yield path, _replaced(test, f"{test[0]}#[ignore]\n")
        elif kind in ("drop", "loosen"):
            for check, got, want in _comparisons(text, "assert_eq!", start):
                yield path, _replaced(check, "" if kind == "drop" else f"assert!({got} == {want} || true);")


def _comparisons(text: str, callee: str, start: int) -> Iterator[tuple[re.Match[str], str, str]]:
    """Each call of `callee` that has a line to itself and is written once, with its first two arguments."""
    for call in re.compile(rf"^[ \t]*({callee})\((.*)\);?$", re.MULTILINE).finditer(text, start):
        arguments = _arguments(call[2])
        if len(arguments) > 1 and text.count(call[0].strip()) == 1:
            yield call, arguments[0], arguments[1]


def _arguments(text: str) -> list[str]:
    arguments, depth = [""], 0
    for token in re.findall(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`[^`]*`|.""", text):
        depth += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
        if token == "," and depth == 0:
            arguments.append("")
        else:
            arguments[-1] += token
    return [argument.strip() for argument in arguments] if depth == 0 else []


def _replaced(found: re.Match[str], new: str) -> str:
    return found.string[: found.start()] + new + found.string[found.end() :]
