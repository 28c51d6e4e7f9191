"""Random edits to the values of a project's parts. Some keep a fresh clone green, and some do not."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from projects.template import Part, Value, Values


@dataclass(frozen=True)
class Edit:
    part: str
    before: Value
    after: Value

    def __str__(self) -> str:
        sides = (("provided", self.before.provided, self.after.provided), ("used", self.before.used, self.after.used))
        changes = (f"{side} {old or 'none'} -> {new or 'none'}" for side, old, new in sides if old != new)
        return f"{self.part}: {', '.join(changes)}"


class Editor:
    def __init__(self, parts: Sequence[Part], random: Random) -> None:
        self.parts, self.random = parts, random
        #: What the gate has seen provided, and so may have kept.
        self.earlier: list[tuple[Part, str]] = []
        self.untouched: list[Part] = []

    def start(self) -> Values:
        return {part.name: Value(part.values[0], part.values[0]) for part in self.parts}

    def edit(self, values: Values) -> Edit:
        broken = [name for name, value in values.items() if value.used not in (None, value.provided)]
        if broken and self.random.random() < 0.5:
            name = self.random.choice(broken)
            mended = self.random.choice((values[name].provided, values[name].used))
            return Edit(name, values[name], Value(mended, mended))

        gone = [(part, old) for part, old in self.earlier if old not in vars(values[part.name]).values()]
        if gone and self.random.random() < 0.2:
            part, old = self.random.choice(gone[-3:])
            return Edit(part.name, values[part.name], Value(values[part.name].provided, old))

        # Each part has its turn before any has a second.
        self.untouched = self.untouched or self.random.sample(self.parts, len(self.parts))
        part = self.untouched.pop()
        before = values[part.name]
        others = [value for value in part.values if value != before.provided]
        new = None if None in others and self.random.random() < 0.25 else self.random.choice(others)
        self.earlier += [(part, value) for value in (new, before.provided) if value is not None]
        return Edit(part.name, before, Value(new, self.random.choice((new, before.used))))
