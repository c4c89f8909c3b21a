"""What reaching a target costs, as a sweep compares it.

Discovery is set apart. Whether a protocol floods the map depends on what it declares, and not on
its mathematics, so a copy of a built-in protocol must rank as the built-in does.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from netemu.report.text import seconds, volume

_NANOSECOND_DIGITS = 9  # the clock's own, so that a subtraction's rounding breaks no tie
# The flood's last rows and its repeats ride on later frames. A target's cost is known only to this.
_BYTES_MARGIN = 0.05


class Cost(NamedTuple):
    """`name` is the user's word for it, and `key` that of a summary and of the tables' columns.

    margin: how much dearer than another a row may be, and still share its rank.
    """

    name: str
    key: str
    show: Callable[[float], str]
    paid_by_discovery: bool = False
    margin: float = 0.0

    def of_target(self, summary: Mapping[str, Any]) -> float | None:
        """What the run spent on its target after discovery, if it got there."""
        total = (summary.get("target") or {}).get(self.key)
        if total is None:
            return None
        spent: float = round(total - (self.of_discovery(summary) or 0), _NANOSECOND_DIGITS)
        return spent

    def of_discovery(self, summary: Mapping[str, Any]) -> float | None:
        """What the run spent on discovery, if there was a run and discovery has this cost."""
        spent: float | None = summary.get("discovery", {}).get(self.key)
        return spent


_count = "{:,.0f}".format
COSTS = {
    cost.name: cost
    for cost in (
        Cost("iterations", "iterations", _count),
        Cost("exchanges", "exchanges", _count),
        Cost("gradients", "gradients", _count),
        Cost("time", "seconds", seconds, paid_by_discovery=True),
        Cost("bytes", "bytes", volume, paid_by_discovery=True, margin=_BYTES_MARGIN),
    )
}
DISCOVERY_COSTS = [cost for cost in COSTS.values() if cost.paid_by_discovery]
