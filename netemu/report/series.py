"""The numbers behind a plot: a run's curve, the spread of several, and where its faults fall."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from netemu.faults import KINDS
from netemu.metrics.registry import METRICS
from netemu.runfolder.layout import logged_names
from netemu.runfolder.record import RunRecord
from netemu.runfolder.tables import TableRow
from netemu.vectors import Vector

_LARGEST = 1e100  # past this a logarithmic axis overflows


class _Curve(NamedTuple):
    x: Vector
    y: Vector


def column(run: RunRecord, name: str) -> Vector:
    """A column of the run's metrics, with NaN where nothing was measured or could be drawn."""
    values = np.array([row.get(name) for row in run.metric_rows], float)
    return np.where(np.abs(values) < _LARGEST, values, np.nan)


def measure_labels(runs: Sequence[RunRecord]) -> dict[str, str]:
    """What can be plotted of these runs, by name: the metrics, and then what any has logged."""
    labels = {name: metric.label for name, metric in METRICS.items()}
    return labels | {name: name for run in runs for name in logged_names(run.metric_rows)}


def spread(runs: Sequence[RunRecord], measure: str, against: str) -> tuple[Vector, Vector]:
    """The longest run's x, and at each the least, median and greatest of the runs still going."""
    curves = [_Curve(column(run, against), column(run, measure)) for run in runs if run.metric_rows]
    if not curves:
        return np.zeros(0), np.zeros((3, 0))
    x, y = max(curves, key=lambda curve: curve.x[-1])
    if len(curves) == 1:
        return x, np.array([y, y, y])
    stack = np.array([np.interp(x, curve.x, curve.y, right=np.nan) for curve in curves])
    measured = ~np.isnan(stack).all(axis=0)
    return x[measured], np.nanquantile(stack[:, measured], [0, 0.5, 1], axis=0).reshape(3, -1)


class FaultSpan(NamedTuple):
    """Where a fault or an unscheduled death lies along a plot. `end` is None if it never came."""

    kind: str
    start: float
    end: float | None


def fault_spans(run: RunRecord, against: str) -> Iterator[FaultSpan]:
    """The run's faults and deaths, on the axis of the column `against`."""
    if not run.metric_rows:
        return
    happened = episodes(run.event_rows)
    times = np.array([(one.start, one.end) for one in happened], float).reshape(-1, 2)
    places = np.interp(times, column(run, "time"), column(run, against))
    for episode, (start, end) in zip(happened, places.tolist(), strict=True):
        yield FaultSpan(episode.kind, start, None if episode.end is None else end)


class Episode(NamedTuple):
    """A fault or an unscheduled death, in seconds. `agents` is as in events.csv."""

    kind: str
    agents: str
    start: float
    end: float | None = None

    def names(self, agent: str) -> bool:
        """Whether this is one of its agents, or an end of one of its links."""
        return f", {agent}, " in f", {self.agents}, ".replace(" → ", ", ")

    def lasts_until(self, time: float) -> bool:
        """Whether it has not ended before this time."""
        return self.end is None or self.end >= time


def episodes(events: list[TableRow]) -> list[Episode]:
    """Each start among these events, with its end."""
    found: list[Episode] = []
    begun: dict[int | str, int] = {}  # places in `found`, by a fault's number or a dead agent
    for event in _with_fault_numbers(events):
        name, number = event["event"], event["fault"]
        key = event["agents"] if number is None else number
        if key in begun and (number is not None or name == "returned"):
            place = begun.pop(key)
            found[place] = found[place]._replace(end=event["time"])
        elif number is not None or name == "died":
            begun[key] = len(found)
            found.append(Episode(name, event["agents"], event["time"]))
    return found


def _with_fault_numbers(events: list[TableRow]) -> list[TableRow]:
    """The events, each with the column `fault`, which a run folder of format 1 lacks.

    There, an end is taken for that of the earliest open fault of its kind on the same agents.
    """
    if any(event.get("fault") is not None for event in events):
        return events
    awaited: dict[tuple[str, str], deque[int]] = defaultdict(deque)
    numbered = []
    for position, event in enumerate(events):
        name, agents = event["event"], event["agents"]
        number = None
        if name in KINDS:
            number = position
            awaited[KINDS[name].ending, agents].append(number)
        elif awaited[name, agents]:
            number = awaited[name, agents].popleft()
        numbered.append(event | {"fault": number})
    return numbered
