"""What reaching a target costs, as a sweep compares it.

Discovery is set apart. Whether a protocol floods the map depends on what it declares, and not on
its mathematics, so a copy of a built-in protocol must rank as the built-in does.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from netemu.report.text import seconds, volume

_NANOSECOND_DIGITS = 9  # the clock's own, so that a subtraction's rounding breaks no tie


class Cost(NamedTuple):
    """`name` is the user's word for it, and `key` that of a summary and of the tables' columns."""

    name: str
    key: str
    show: Callable[[float], str]
    paid_by_discovery: bool = False

    def of_target(self, summary: Mapping[str, Any]) -> float | None:
        """What the run spent on its target after discovery, if it got there."""
        total = (summary.get("target") or {}).get(self.key)
        if total is None:
            return None
        spent: float = round(total - (self.of_discovery(summary) or 0), _NANOSECOND_DIGITS)
        return spent

    def of_discovery(self, summary: Mapping[str, Any]) -> float | None:
        """What the run spent on discovery, if there was a run and discovery has this cost.

        That includes the rows of the map that later frames carried, on the way to the target.
        """
        by_the_start = summary.get("discovery", {}).get(self.key)
        spent: float | None = (summary.get("target") or {}).get(f"discovery_{self.key}")
        return by_the_start if spent is None else spent


def _fractional_count(count: float) -> str:
    """To at least three digits, since gradients over a few rows count as fractions."""
    return f"{count:.3g}" if count < _THREE_DIGITS else _count(count)


_THREE_DIGITS = 100
_count = "{:,.0f}".format
COSTS = {
    cost.name: cost
    for cost in (
        Cost("iterations", "iterations", _count),
        Cost("exchanges", "exchanges", _count),
        Cost("gradients", "gradients", _fractional_count),
        Cost("time", "seconds", seconds, paid_by_discovery=True),
        Cost("bytes", "bytes", volume, paid_by_discovery=True),
    )
}
DISCOVERY_COSTS = [cost for cost in COSTS.values() if cost.paid_by_discovery]
