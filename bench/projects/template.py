"""A project as a template, and the files that it gives for a set of values.

A project is made of parts. Each has a value that the project provides, such as a module's file name, and one that its
code uses, such as the name in the import. One test for each part passes while the two agree. The tests never change.

In a template, `@part@` is the provided value and `%part%` the used one; in a part's own, `@@` and `%%` are short for
those. A line or a file whose value is None is left out. A path may end in `:MODE`, text that starts with `-> ` is a
symbolic link, and a folder named `*.whl` or `*.tgz` is packed into that archive.
"""

import gzip
import io
import re
import tarfile
import zipfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

#: All of one length, so that most edits keep the file's size.
NUMBERS = tuple(str(number) for number in range(21, 30))
NAMES = ("alpha", "bravo", "delta", "gamma")
#: For a part that picks among things that are all in the repository.
CHOICES = ("11", "12", "13")


@dataclass(frozen=True)
class Part:
    name: str
    values: tuple[str | None, ...]
    #: An expression that is 0 while the provided and the used value agree.
    difference: str
    #: Text for a path that the set-up or another part also has is appended to theirs.
    files: Mapping[str, str]


def number(name: str, expression: str, files: Mapping[str, str], values: tuple[str, ...] = NUMBERS) -> Part:
    """A number that reaches `expression` from the files."""
    return Part(name, values, f"{expression} - %%", files)


def named(name: str, expression: str, files: Mapping[str, str], values: tuple[str, ...] = NAMES) -> Part:
    """Something that can be renamed or deleted. `expression` is 1 if it is there."""
    return Part(name, (*values, None), f"{expression} - 1", files)


@dataclass(frozen=True)
class Setup:
    name: str
    parts: tuple[Part, ...]
    files: Mapping[str, str]
    #: What the owner runs in a fresh clone, to install and build, and then to list the tests that pass.
    build: str
    test: str
    #: The component's keys in proofrun.toml. With none, there is no such file and the commands are detected.
    configured: Mapping[str, str] = field(default_factory=dict)
    #: The lock file that is committed, and the command that writes it.
    lock: tuple[str, str] | None = None


@dataclass(frozen=True)
class Language:
    tools: tuple[str, ...]
    setups: tuple[Setup, ...]
    #: The files of every set-up. The source defines `shell(command)`, which gives the number that a command prints.
    files: Mapping[str, str]
    #: What each part adds to them, with NAME and DIFFERENCE filled in: a function, and its test.
    for_each_part: Mapping[str, str]
    #: Finds the name of each part whose test passed, in the output of a set-up's `test`.
    passed: str


@dataclass(frozen=True)
class Value:
    provided: str | None
    used: str | None


@dataclass(frozen=True)
class File:
    content: bytes
    mode: int = 0o644


Values = Mapping[str, Value]
Files = dict[str, File]


def assemble(language: Language, setup: Setup, parts: Iterable[Part]) -> dict[str, str]:
    """The templates of a whole project, by path."""
    pieces = [*language.files.items(), *setup.files.items()]
    for part in parts:
        code = {
            path: text.replace("NAME", part.name).replace("DIFFERENCE", part.difference)
            for path, text in language.for_each_part.items()
        }
        for path, text in (*part.files.items(), *code.items()):
            pieces.append((_spell_out(path, part), _spell_out(text, part)))
    templates: dict[str, str] = {}
    for path, text in pieces:
        templates[path] = templates.get(path, "") + text
    return templates


def render(templates: Mapping[str, str], values: Values) -> Files:
    files: Files = {}
    archives: dict[str, dict[str, bytes]] = {}
    for path_template, text in templates.items():
        path, _, mode = _fill(path_template, values).partition(":")
        content = "".join(_fill(line, values) for line in text.splitlines(keepends=True)).encode()
        if member := re.fullmatch(r"(.+\.(?:whl|tgz))/(.+)", path):
            archives.setdefault(member[1], {})[member[2]] = content
        elif path:
            files[path] = File(content, int(mode or "644", 8))
    return files | {path: File(_pack(path, members)) for path, members in archives.items()}


def write(folder: Path, files: Files, before: Files) -> None:
    """Turns a folder that holds `before` into one that holds `files`, and touches nothing else."""
    for name in before.keys() - files.keys():
        (folder / name).unlink()
    for name, file in files.items() - before.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if file.content.startswith(b"-> "):
            path.unlink(missing_ok=True)
            path.symlink_to(file.content[3:].decode())
        else:
            path.write_bytes(file.content)
            path.chmod(file.mode)


def _spell_out(text: str, part: Part) -> str:
    return text.replace("@@", f"@{part.name}@").replace("%%", f"%{part.name}%")


def _fill(line: str, values: Values) -> str:
    for marker, name in re.findall(r"([@%])([a-z_]+)\1", line):
        value = values.get(name, Value(None, None))
        text = value.provided if marker == "@" else value.used
        if text is None:
            return ""
        line = line.replace(f"{marker}{name}{marker}", text)
    return line


def _pack(path: str, members: Mapping[str, bytes]) -> bytes:
    """The same members always give the same bytes."""
    packed = io.BytesIO()
    if path.endswith(".whl"):
        with zipfile.ZipFile(packed, "w") as wheel:
            for name, content in members.items():
                wheel.writestr(zipfile.ZipInfo(name), content)
        return packed.getvalue()
    with tarfile.open(fileobj=packed, mode="w") as tarball:
        for name, content in members.items():
            header = tarfile.TarInfo(name)
            header.size = len(content)
            tarball.addfile(header, io.BytesIO(content))
    return gzip.compress(packed.getvalue(), mtime=0)
