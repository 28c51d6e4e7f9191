"""Python projects, installed by uv or pip from wheels in the repository."""

from projects.common import generated
from projects.template import CHOICES, NAMES, Language, Setup, named, number

APP = """\
import ctypes
import subprocess
from importlib import import_module


def shell(command):
    return int(subprocess.check_output(command, shell=True))


def native(name):
    return ctypes.CDLL(f"app/{name}.so").value()
"""

BACKEND = """\
import pathlib
import subprocess
import zipfile


def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    subprocess.run(HOOK, shell=True, check=True)
    files = {path.name: path.read_text() for path in pathlib.Path().glob("PACKAGE_*.py")}
    files["PACKAGE-1.dist-info/METADATA"] = "Metadata-Version: 2.1\\nName: PACKAGE\\nVersion: 1\\n"
    files["PACKAGE-1.dist-info/WHEEL"] = "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n"
    files["PACKAGE-1.dist-info/RECORD"] = "".join(f"{name},,\\n" for name in [*files, "PACKAGE-1.dist-info/RECORD"])
    with zipfile.ZipFile(f"{wheel_directory}/PACKAGE-1-py3-none-any.whl", "w") as wheel:
        for name, text in files.items():
            wheel.writestr(name, text)
    return "PACKAGE-1-py3-none-any.whl"


build_editable = build_wheel
"""
BUILD_SYSTEM = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'

PYPROJECT = """\
[project]
name = "app"
version = "1"
requires-python = ">=3.9"

[dependency-groups]
dev = [
    "dep-@dependency@",
    "pinned==@dependency_version@",
    "rebuilt",
    "outer",
    "shared",
]

[tool.uv]
no-index = true
find-links = ["wheels"]

[tool.uv.sources]
shared = { path = "shared" }

"""
REQUIREMENTS = "--no-index\n--find-links wheels\ndep-@dependency@\npinned==@dependency_version@\nrebuilt\nouter\n"

MAKEFILE = """\
app/gen_read.py: tools/generate.sh schema/rate.txt native/value.c
\tsh -e tools/generate.sh
"""


def _wheel(name: str, version: str, value: str, metadata: str = "") -> dict[str, str]:
    info = f"{name}-{version}.dist-info"
    members = {
        f"{name}.py": f"VALUE = {value}\n",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{metadata}",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    members[f"{info}/RECORD"] = "".join(f"{member},,\n" for member in [*members, f"{info}/RECORD"])
    return {f"wheels/{name}-{version}-py3-none-any.whl/{member}": text for member, text in members.items()}


def _backend(package: str, hook: str) -> str:
    return BACKEND.replace("PACKAGE", package).replace("HOOK", repr(hook))


def _value(module: str) -> str:
    return f'import_module("{module}").VALUE'


def _compile(source: str, output: str, flags: str = "") -> str:
    return f"cc -shared -nostdlib {flags} -o app/{output}.so native/{source}.c\n"


SOURCE = (
    number("source", _value("app.rates"), {"app/rates.py": "VALUE = @@\n"}),
    # Git ignores the name `local`, so a clone lacks that file.
    named("module", _value("app.mod_%%"), {"app/mod_@@.py": "VALUE = 1\n"}, (*NAMES, "local")),
    # A folder that holds only __pycache__ can still be imported.
    named("package", 'bool(import_module("app.pkg_%%"))', {"app/pkg_@@/__init__.py": '"""A package."""\n'}),
)
WHEELS = (
    named(
        "dependency",
        _value("dep_%%"),
        {path: text for name in NAMES for path, text in _wheel(f"dep_{name}", "1", "1").items()},
    ),
    number(
        "dependency_version",
        _value("pinned"),
        {path: text for choice in CHOICES for path, text in _wheel("pinned", choice, choice).items()},
        CHOICES,
    ),
    number("wheel_content", _value("rebuilt"), _wheel("rebuilt", "1", "@@")),
    named(
        "indirect_dependency",
        _value("inner_%%"),
        _wheel("outer", "1", "1", "Requires-Dist: inner-@@\n") | _wheel("inner_@@", "1", "1"),
    ),
)
PATH_DEPENDENCY = (
    number(
        "path_dependency_source",
        _value("shared_rates"),
        {
            "shared/pyproject.toml": f'[project]\nname = "shared"\nversion = "1"\n\n{BUILD_SYSTEM}',
            "shared/backend.py": _backend("shared", "true"),
            "shared/shared_rates.py": "VALUE = @@\n",
        },
    ),
    named("path_dependency_module", _value("shared_%%"), {"shared/shared_@@.py": "VALUE = 1\n"}),
)
GENERATED = (
    *generated("app/gen_NAME.py", "VALUE = NUMBER", _value("app.gen_NAME")),
    number(
        "extension_header",
        'native("value")',
        {
            "native/value.c": '#include "value.h"\nint value(void) { return VALUE; }\n',
            "native/value.h": "#define VALUE @@\n",
            "tools/generate.sh": _compile("value", "value"),
        },
    ),
    named(
        "extension_name",
        'native("%%")',
        {"native/one.c": "int value(void) { return 1; }\n", "tools/generate.sh": _compile("one", "@@")},
    ),
)

UNITTEST = ".venv/bin/python -m unittest"
UV_LOCK = ("uv.lock", "uv lock")
PIP = "pip install --quiet --disable-pip-version-check --no-compile --target .deps -r requirements.txt"

LANGUAGE = Language(
    tools=("python3", "uv", "pip", "pytest", "cc", "make"),
    files={
        ".gitignore": ".venv/\n.deps/\n__pycache__/\n.pytest_cache/\ngen_*\n*.so\n",
        "app/__init__.py": APP,
        "tests/__init__.py": "",
        "tests/test_app.py": "import unittest\n\nimport app\n\n\nclass App(unittest.TestCase):",
    },
    for_each_part={
        "app/__init__.py": "\n\ndef with_NAME(total):\n    total += DIFFERENCE\n    return total\n",
        "tests/test_app.py": "\n    def test_NAME(self):\n        self.assertEqual(app.with_NAME(500), 500)\n",
    },
    passed=r"\btest_(\w+) (?:\(.*\) \.\.\. ok|PASSED)",
    setups=(
        Setup(
            "uv, detected",
            (*SOURCE, *WHEELS, *PATH_DEPENDENCY),
            {"pyproject.toml": PYPROJECT},
            build="uv sync",
            test=f"{UNITTEST} -v",
            lock=UV_LOCK,
        ),
        Setup(
            "a prepare script",
            (*SOURCE, *WHEELS, *GENERATED),
            {
                "requirements.txt": REQUIREMENTS,
                "tools/prepare.sh": "uv venv --allow-existing\nuv pip install -r requirements.txt\n"
                "sh -e tools/generate.sh\n",
            },
            build="sh -e tools/prepare.sh",
            test=f"{UNITTEST} -v",
            configured={"prepare": "sh -e tools/prepare.sh", "test": UNITTEST},
        ),
        Setup(
            "uv, with a build hook",
            (*SOURCE, *WHEELS, *PATH_DEPENDENCY, *GENERATED),
            {"pyproject.toml": PYPROJECT + BUILD_SYSTEM, "backend.py": _backend("app", "sh -e tools/generate.sh")},
            build="uv sync --locked",
            test=f"{UNITTEST} -v",
            configured={"prepare": "uv sync --locked", "test": UNITTEST},
            lock=UV_LOCK,
        ),
        Setup(
            "pip, make and pytest",
            (*SOURCE, *WHEELS, *GENERATED),
            {"requirements.txt": REQUIREMENTS, "Makefile": MAKEFILE, "pytest.ini": "[pytest]\npythonpath = .deps\n"},
            build=f"{PIP} && make",
            test="pytest -v --tb=line",
            configured={"prepare": PIP, "build": "make", "test": "pytest"},
        ),
    ),
)
