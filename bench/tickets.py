"""What a ticket costs beside its agents: alone, a hundred at once, and in a long list of runs."""

import json
import os
import sqlite3
import statistics
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

from workbench import Figure, Workbench

PYTEST = ("python3", "-m", "pytest")
LETTER = "tests/test_letter.py"
PROJECT = {
    "proofrun.toml": f'[[component]]\nname = "post"\ntest = "{" ".join(PYTEST)}"\n',
    "post.py": "def postage(grams):\n    return 90\n",
    LETTER: "from post import postage\n\n\ndef test_letter():\n    assert postage(15) == 90\n",
}
TICKET = "# Charge by weight {0}\n\n- [ ] Each started 20 g costs 90 cents\n- [ ] Nothing costs nothing\n"
#: It marks its files with its ticket's number, so that no two runs share a tree.
AGENT = r"""
while read -r line; do
    case $line in '# Charge by weight '*) number=${{line##* }}; break ;; esac
done
sleep {seconds}
case $PROOFRUN_ROLE in
plan) echo '{{"summary": "Weigh.", "units": [{{"title": "Weigh", "kind": "code", "files": ["post.py"],
    "criteria": [1, 2]}}]}}' ;;
tests)
    printf 'from post import postage  # %s\n\n\ndef test_heavy():\n    assert postage(41) == 270\n\n\n' "$number" \
        > tests/test_weight.py
    printf 'def test_empty():\n    assert postage(0) == 0\n' >> tests/test_weight.py
    echo '{{"tests": [{{"criterion": 1, "file": "tests/test_weight.py", "name": "test_heavy"}},
        {{"criterion": 2, "file": "tests/test_weight.py", "name": "test_empty"}}]}}' ;;
implement) printf 'def postage(grams):\n    return -(-grams // 20) * 90\n' > post.py; echo '{{}}' ;;
review) echo '{{"findings": []}}' ;;
esac > "$PROOFRUN_RESULT"
"""


def _set_up(bench: Workbench, tickets: int, agent_seconds: int) -> list[str]:
    bench.commit(PROJECT)
    bench.use_agent(AGENT.format(seconds=agent_seconds))
    files = {f"../tickets/{number}.md": TICKET.format(number) for number in range(tickets)}
    bench.write(files)
    return list(files)


def one(bench: Workbench) -> Iterator[Figure]:
    timed, weighed = _set_up(bench, tickets=2, agent_seconds=0)
    plain = statistics.median(bench.run(*PYTEST).seconds for _ in range(5))
    cost = bench.proofrun("run", timed)
    records = [json.loads(line).get("record", {}) for line in bench.proofrun("log", "--json").stdout.splitlines()]
    prompts = [record["text"] for record in records if record.get("type") == "prompt"]
    yield Figure("agent calls, one unit with two criteria", len(prompts), 4)
    yield Figure("prompt bytes for it", sum(len(prompt.encode()) for prompt in prompts), 10_000)
    yield Figure("its time, in plain test runs", cost.seconds / plain, 5)
    yield Figure("proofrun's own memory for it, MB", bench.proofrun("run", weighed, weigh=True).megabytes, 50)


def hundred(bench: Workbench) -> Iterator[Figure]:
    test = "\n\ndef test_{0}():\n    assert postage(15) * sum(range(300_000)) == 4_049_986_500_000\n"
    module = "from post import postage\n" + "".join(test.format(number) for number in range(20))
    for name, files in (("201 tests", 10), ("one test", 0)):
        sized = Workbench(bench.binary, bench.root / str(files))
        sized.write({f"tests/test_bulk_{number}.py": module for number in range(files)})
        yield from (replace(figure, name=f"{name}: {figure.name}") for figure in _hundred(sized))


def _hundred(bench: Workbench) -> Iterator[Figure]:
    count, jobs, agent_seconds = 100, 32, 2
    tickets = _set_up(bench, count, agent_seconds)

    def samples() -> list[tuple[float, float]]:
        """The whole suite, and one test, which is the least that any other run of tests can cost."""
        return [(bench.run(*PYTEST).cpu_seconds, bench.run(*PYTEST, LETTER).cpu_seconds) for _ in range(9)]

    before = samples()
    cost = bench.proofrun("run", *tickets, "--jobs", str(jobs), "--json", weigh=True)
    whole, least = map(statistics.median, zip(*before, *samples(), strict=True))
    runs = [json.loads(line) for line in cost.stdout.splitlines()]
    trails = (bench.proofrun("log", run["id"], "--json").stdout.splitlines() for run in runs)
    events = [json.loads(line) for trail in trails for line in trail]
    calls = sum(event["event"] == "assigned" for event in events)
    noted = [command for event in events if event.get("about") == "commands" for command in event["detail"]]
    # Every trail quotes the one baseline that they share.
    test_seconds = sum(whole if command["check"] == "test" else least for command in noted) - (count - 1) * whole
    agents, tests = calls * agent_seconds / jobs, test_seconds / len(os.sched_getaffinity(0))
    # No ticket has tests to run before its plan and its tests are written, and the last one is still to be reviewed.
    limit = max(agents, 2 * agent_seconds + tests + agent_seconds)
    yield Figure("tickets of 100 not delivered", count - sum(run["outcome"] == "delivered" for run in runs), 0)
    yield Figure("proofrun's own memory with 32 jobs, MB", cost.megabytes, 200)
    yield Figure("their time, in the limit that agent time and test CPU set", cost.seconds / limit, 1.3)
    yield Figure("their time, in the larger of the two alone", cost.seconds / max(agents, tests))
    yield Figure("their time, seconds", cost.seconds)
    yield Figure("CPU seconds for each beyond its test runs", (cost.cpu_seconds - test_seconds) / count)


def listing(bench: Workbench) -> Iterator[Figure]:
    bench.proofrun("run", *_set_up(bench, tickets=1, agent_seconds=0))

    def time_with(stored: int) -> float:
        with closing(sqlite3.connect(bench.root / "state/proofrun/journal.db")) as journal, journal:
            (first,) = journal.execute("SELECT count(*) FROM runs").fetchone()
            copies = [(f"{number:08}",) for number in range(first, stored)]
            journal.executemany(
                "INSERT INTO runs (id, repository, key, summary) "
                "SELECT ?1, repository, ?1, replace(summary, id, ?1) FROM runs WHERE number = 1",
                copies,
            )
        return statistics.median(bench.proofrun("ls").seconds for _ in range(31))

    few = time_with(100)
    yield Figure("`ls` over 10,000 runs, in `ls` over 100", time_with(10_000) / few, 3)


def start_up(bench: Workbench) -> Iterator[Figure]:
    ratios = (bench.proofrun("--version").seconds / bench.run("git", "--version").seconds for _ in range(101))
    yield Figure("`--version`, in `git --version`", statistics.median(ratios), 3)
