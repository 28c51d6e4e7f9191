"""The parts that are the same in every language."""

from projects.template import CHOICES, Part, named, number


def _remembered(name: str, folder: str) -> Part:
    """Code that keeps a result on disk, so that one test run leaves it for the next."""
    command = f"mkdir -p {folder} && cd {folder} && (test -f rate || cp $OLDPWD/rates/{name}.txt rate) && cat rate"
    return number(name, f'shell("{command}")', {f"rates/{name}.txt": "@@\n"})


#: What code finds around it as it runs. Each project has a few of these.
AT_RUN_TIME = (
    named("tracked_file", 'shell("git ls-files pages | grep -cx pages/%%.txt")', {"pages/@@.txt": "A page.\n"}),
    number("data_file", 'shell("cat rates/data.txt")', {"rates/data.txt": "@@\n"}),
    named("empty_folder", 'shell("ls -d themes/%% | wc -l")', {"themes/@@/theme.txt": "A theme.\n"}),
    number(
        "symbolic_link",
        'shell("cat links/current")',
        {"links/current": "-> @@.txt"} | {f"links/{choice}.txt": f"{choice}\n" for choice in CHOICES},
        CHOICES,
    ),
    number(
        "file_mode",
        'shell("test -x tools/report.sh && echo 755 || echo 644")',
        {"tools/report.sh:@@": "echo report\n"},
        ("755", "644"),
    ),
    _remembered("cache_in_tree", ".cache"),
    _remembered("cache_in_home", "${HOME:?}/.app"),
    _remembered("cache_in_tmp", "${TMPDIR:?}/app"),
)


def generated(path: str, source: str, expression: str) -> tuple[Part, ...]:
    """What tools/generate.sh writes. In the arguments, NAME is the output's name and NUMBER the value that it holds."""

    def line(name: str, value: str) -> str:
        return f'echo "{source}" > {path}\n'.replace("NAME", name).replace("NUMBER", value)

    script = "tools/generate.sh"
    return (
        number("generator", expression.replace("NAME", "fixed"), {script: line("fixed", "@@")}),
        number(
            "generator_input",
            expression.replace("NAME", "read"),
            {script: line("read", "$(cat schema/rate.txt)"), "schema/rate.txt": "@@\n"},
        ),
        named("generator_output", expression.replace("NAME", "%%"), {script: line("@@", "1")}),
        number(
            "generator_that_skips",
            expression.replace("NAME", "once"),
            {script: f"test -f {path.replace('NAME', 'once')} || {line('once', '@@')}"},
        ),
    )
