"""The kinds of fault that strike chosen messages, and leave a link's others alone."""

import re
from collections.abc import Set
from random import Random
from typing import Any, ClassVar

from netemu.faults.base import LinkFault, Targets
from netemu.network.rules import Action, MessageRule
from netemu.network.settings import Count, Nanoseconds, Rule, Setting

# A table with gaps holds whole numbers as floats, and they may be copied from there.
_ITERATIONS = re.compile(r"\s*(\d{1,18})(?:\.0)?\s*(?:(?:-|\.\.)\s*(\d{1,18})\s*)?")


def _parse_iterations(value: object) -> tuple[int, int]:
    found = _ITERATIONS.fullmatch(str(value))
    if not found:
        raise ValueError(f'{value!r:.60} is not an iteration such as 12, or a range as in "12-20"')
    first, last = int(found[1]), int(found[2] or found[1])
    if last < first:
        raise ValueError(f"the range {value} ends before it begins")
    return first, last


def _format_iterations(iterations: tuple[int, int]) -> str:
    first, last = iterations
    return str(first) if first == last else f"{first}-{last}"


def _parse_channel(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, bool) or not isinstance(value, int | str) or value == "":
        raise ValueError(f"{value!r:.60} is neither a channel's name nor its position, such as 0")
    return str(value)


_CONDITIONS = {
    "iteration": Setting(tuple, Rule(_parse_iterations, _format_iterations), optional=True),
    "channel": Setting(str, Rule(_parse_channel), optional=True),
    "count": Setting.of(Count | None),
}
_DRAWN_DELAYS = ("2ms", "10ms", "60ms", "300ms")  # from within a window to past a timeout


class MessageFault(LinkFault):
    """It strikes the messages that are sent while it is in force, and meet all its conditions."""

    kind: ClassVar[Action]
    ending = "restore"
    fills_its_turn = True

    @classmethod
    def draw(cls, rng: Random, targets: Targets) -> dict[str, Any]:
        """One message or a few, and sometimes only those of an iteration's first exchange."""
        conditions: list[dict[str, Any]] = [{}, {}, {"channel": 0}]
        count = rng.choice([1, 1, 2, 5])
        return super().draw(rng, targets) | {"count": count} | rng.choice(conditions)

    def on_messages(self) -> MessageRule:
        return MessageRule(
            self.kind,
            since=self.at,
            delay=self.settings.get("by", self.settings.get("after", 0)),
            iterations=self.settings.get("iteration"),
            channel=self.settings.get("channel"),
            count=self.settings.get("count"),
            source=self.source,
        )


class Drop(MessageFault):
    """They are lost, once: a link that retransmits sends them again."""

    kind = "drop"
    keys: ClassVar = _CONDITIONS

    @classmethod
    def check(cls, given: Set[str]) -> None:
        super().check(given)
        if given.isdisjoint(_CONDITIONS):
            raise ValueError(
                'a drop fault needs iteration, channel or count; to lose every message, use a "cut"'
            )


class Delay(MessageFault):
    """They arrive later, `by` so much."""

    kind = "delay"
    keys: ClassVar = {"by": Setting.of(Nanoseconds)} | _CONDITIONS

    @classmethod
    def draw(cls, rng: Random, targets: Targets) -> dict[str, Any]:
        return super().draw(rng, targets) | {"by": rng.choice(_DRAWN_DELAYS)}


class Duplicate(MessageFault):
    """They arrive twice. The copy comes at once, or so long `after` the first."""

    kind = "duplicate"
    keys: ClassVar = {"after": Setting.of(Nanoseconds | None)} | _CONDITIONS

    @classmethod
    def draw(cls, rng: Random, targets: Targets) -> dict[str, Any]:
        return super().draw(rng, targets) | {"after": rng.choice(_DRAWN_DELAYS)}
