"""Replaying what one link did over time, in a loop, beneath the faults that strike it."""

from array import array
from bisect import bisect_right
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from netemu.network.model import LinkModel
from netemu.network.timeline import Timeline
from netemu.units import NEVER


@dataclass(frozen=True, slots=True)
class LinkTrace:
    """The rows of one link. Each holds until the next, and the link is down before the first.

    period: the time after which the trace begins again. `times` are in order, and below it.
    settings: for each key of `LinkModel`, its value in each row, or None for the usual one.
    """

    period: int
    times: Sequence[int]
    up: Sequence[bool]
    settings: Mapping[str, Sequence[Any]] = field(default_factory=dict)

    @property
    def always_up(self) -> bool:
        """Whether the link is never down."""
        return self.times[0] == 0 and all(self.up)

    def without(self, keys: Collection[str]) -> "LinkTrace":
        """The trace with these settings left to the link's usual model."""
        kept = {key: values for key, values in self.settings.items() if key not in keys}
        return replace(self, settings=kept)

    def or_else(self, other: "LinkTrace") -> "LinkTrace":
        """The trace that is as `other` whenever this one is down. They have one period."""
        times = sorted({*self.times, *other.times})
        up = []
        settings: dict[str, list[Any]] = {key: [] for key in self.settings}
        for time in times:
            trace, row = self, self._row_if_up(time)
            if row is None:
                trace, row = other, other._row_if_up(time)
            up.append(row is not None)
            for key, values in settings.items():
                values.append(None if row is None else trace.settings[key][row])
        return LinkTrace(self.period, array("q", times), up, settings)

    def _row_if_up(self, time: int) -> int | None:
        row = bisect_right(self.times, time) - 1
        return row if row >= 0 and self.up[row] else None

    def left_open(self, usual: LinkModel) -> LinkModel:
        """The model with None for each traced setting, so that a fault's own value shows."""
        return replace(usual, **dict.fromkeys(self.settings))  # type: ignore[arg-type]


class Replay(Timeline[LinkModel | None]):
    """The timeline of a traced link. Until it begins, the link is as at the start of its trace.

    The changes are those of the faults, made to the model that the trace has `left_open`.
    """

    __slots__ = ("_faults", "_trace", "_usual")

    def __init__(
        self, trace: LinkTrace, usual: LinkModel, changes: Sequence[tuple[int, LinkModel | None]]
    ) -> None:
        self._trace = trace
        self._usual = usual
        self._faults = Timeline[LinkModel | None](trace.left_open(usual), changes)
        super().__init__(self._model(bisect_right(trace.times, 0) - 1, self._faults.value), ())

    def begin(self, origin: int) -> None:
        self._faults.begin(origin)
        self._origin = self.until = origin
        self._begun = True

    def move_to(self, time: int) -> None:
        """It skips the rows in between, so a fast trace costs no more than a slow one."""
        trace, faults = self._trace, self._faults
        faults.move_to(time)
        phase = (time - self._origin) % trace.period
        following = bisect_right(trace.times, phase)
        ends = trace.times[following] if following < len(trace.times) else trace.period
        self.value = self._model(following - 1, faults.value)
        self.until = min(time - phase + ends, faults.until, NEVER)

    def at(self, time: int) -> LinkModel | None:
        if not self._begun or time < self._origin:
            return self._first
        row = bisect_right(self._trace.times, (time - self._origin) % self._trace.period) - 1
        return self._model(row, self._faults.at(time))

    def revise(self, changes: Sequence[tuple[int, LinkModel | None]]) -> None:
        self._faults.revise(changes)
        self.until = min(self.until, self._faults.until)

    def _model(self, row: int, struck: LinkModel | None) -> LinkModel | None:
        if struck is None or row < 0 or not self._trace.up[row]:
            return None
        traced = {
            key: getattr(self._usual, key) if values[row] is None else values[row]
            for key, values in self._trace.settings.items()
            if getattr(struck, key) is None
        }
        return replace(struck, **traced) if traced else struck
