"""Go projects, with one test binary and with dependencies that `replace` finds in the repository."""

from projects.common import generated
from projects.template import CHOICES, NAMES, Language, Setup, named, number

APP = """\
package app

import (
\t"os/exec"
\t"strconv"
\t"strings"

\tdependency "example.test/dep_%dependency%"
\tpinned "example.test/pinned" // %dependency_version%
\tshared "example.test/shared" // %path_dependency_source%
\tinner "example.test/app/pkg_%package%"
\tnative "example.test/app/native" // %included_header%
)

func parse(text string) int {
\tvalue, _ := strconv.Atoi(strings.TrimSpace(text))
\treturn value
}

func shell(command string) int {
\toutput, _ := exec.Command("sh", "-c", command).Output()
\treturn parse(string(output))
}
"""

MODULE = """\
module example.test/app

go 1.21

require example.test/dep_@dependency@ v1.0.0
replace example.test/dep_@dependency@ => ./libs/dep_@dependency@
require example.test/pinned v1.0.@dependency_version@
replace example.test/pinned => ./libs/pinned_@dependency_version@
"""

EMBEDDED = """\
package app

import "embed"

//go:embed rates/embedded.txt
var embeddedRate string

//go:embed static
var static embed.FS

func embedded(name string) int {
\ttext, _ := static.ReadFile("static/" + name)
\treturn parse(string(text))
}
"""

# It holds only data, so it assembles for any processor.
ASSEMBLY = (
    '#include "textflag.h"\n#include "../include/value.h"\n\nDATA ·Value(SB)/4, $VALUE\nGLOBL ·Value(SB), NOPTR, $4\n'
)


def _module(folder: str, name: str, value: str) -> dict[str, str]:
    return {
        f"libs/{folder}/go.mod": f"module example.test/{name}\n\ngo 1.21\n",
        f"libs/{folder}/value.go": f"package {name}\n\nconst Value = {value}\n",
    }


SOURCE = (
    number("source", "rate", {"rates.go": "package app\n\nconst rate = @@\n"}),
    # Git ignores the name `local`, so a clone lacks that folder.
    named("package", "inner.Value", {"pkg_@@/value.go": "package inner\n\nconst Value = 1\n"}, (*NAMES, "local")),
    number("embedded_file", "parse(embeddedRate)", {"embedded.go": EMBEDDED, "rates/embedded.txt": "@@\n"}),
    named("embedded_folder", 'embedded("%%.txt")', {"static/@@.txt": "1\n", "static/index.txt": "An index.\n"}),
)
DEPENDENCIES = (
    named("dependency", "dependency.Value", _module("dep_@@", "dep_@@", "1")),
    number(
        "dependency_version",
        "pinned.Value",
        {path: text for choice in CHOICES for path, text in _module(f"pinned_{choice}", "pinned", choice).items()},
        CHOICES,
    ),
    number(
        "path_dependency_source",
        "shared.Value",
        _module("shared", "shared", "@@")
        | {"go.mod": "require example.test/shared v1.0.0\nreplace example.test/shared => ./libs/shared\n"},
    ),
)
# Go's build cache does not follow a header outside the package's folder.
HEADER = number(
    "included_header",
    "int(native.Value)",
    {
        "native/value.go": "package native\n\nvar Value int32\n",
        "native/value.s": ASSEMBLY,
        "include/value.h": "#define VALUE @@\n",
    },
)
BINARY = (
    named(
        "binary_name",
        'shell("bin/%% 2>&1")',
        {
            "cmd/@@/main.go": "package main\n\nfunc main() { println(1) }\n",
            "tools/build.sh": "go build -o bin/ ./cmd/@@\n",
        },
    ),
    number(
        "linker_flag",
        'shell("bin/version 2>&1")',
        {
            "cmd/version/main.go": "package main\n\nvar version string\n\nfunc main() { println(version) }\n",
            "tools/build.sh": "go build -ldflags '-X main.version=@@' -o bin/ ./cmd/version\n",
        },
    ),
)
GENERATED = generated("gen_NAME.go", "package app; const generated_NAME = NUMBER", "generated_NAME")

TEST = "go test -v -count=1 ."

LANGUAGE = Language(
    tools=("go",),
    files={
        ".gitignore": "bin/\nvendor/\ngen_*\n",
        "go.mod": MODULE,
        "app.go": APP,
        "app_test.go": 'package app\n\nimport "testing"\n',
    },
    for_each_part={
        "app.go": "\nfunc with_NAME(total int) int {\n\ttotal += DIFFERENCE // %%\n\treturn total\n}\n",
        "app_test.go": "\nfunc Test_NAME(t *testing.T) {\n\tif got := with_NAME(500); got != 500 {\n"
        '\t\tt.Errorf("got %d", got)\n\t}\n}\n',
    },
    passed=r"--- PASS: Test_(\w+)",
    setups=(
        Setup("modules, detected", (*SOURCE, *DEPENDENCIES, HEADER), {}, "go mod download", TEST),
        Setup(
            "go generate and go mod vendor as prepare",
            (*SOURCE, *DEPENDENCIES, *GENERATED),
            {"generate.go": "package app\n\n//go:generate sh -e tools/generate.sh\n"},
            build="go mod vendor && go generate",
            test=TEST,
            configured={"prepare": "go mod vendor && go generate", "test": "go test ./..."},
        ),
        Setup(
            "binaries that the tests run",
            (*SOURCE, *BINARY),
            {},
            build="sh -e tools/build.sh",
            test=TEST,
            configured={"build": "sh -e tools/build.sh", "test": "go test ."},
        ),
        Setup(
            "a generator as the build",
            (*SOURCE, *GENERATED, HEADER),
            {},
            build="sh -e tools/generate.sh",
            test=TEST,
            configured={"prepare": "go mod download", "build": "sh -e tools/generate.sh", "test": "go test ./..."},
        ),
    ),
)
