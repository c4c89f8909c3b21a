"""The numbers behind a plot: a run's curve, the spread of several, and where its faults fall."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from netemu.faults import KINDS
from netemu.vectors import Vector

if TYPE_CHECKING:
    from netemu.result import Result

_LARGEST = 1e100  # past this a logarithmic axis overflows


def column(run: "Result", name: str) -> Vector:
    """NaN where nothing was measured."""
    values = np.array([row[name] for row in run.metric_rows], float)
    return np.where(np.abs(values) < _LARGEST, values, np.nan)


def spread(runs: Sequence["Result"], measure: str, against: str) -> tuple[Vector, Vector]:
    """The longest run's x, and at each the least, median and greatest of the runs still going."""
    curves = [(column(run, against), column(run, measure)) for run in runs if run.metric_rows]
    if not curves:
        return np.zeros(0), np.zeros((3, 0))
    x, y = max(curves, key=lambda curve: curve[0][-1])
    if len(curves) == 1:
        return x, np.array([y, y, y])
    stack = np.array([np.interp(x, *curve, right=np.nan) for curve in curves])
    measured = ~np.isnan(stack).all(axis=0)
    return x[measured], np.nanquantile(stack[:, measured], [0, 0.5, 1], axis=0).reshape(3, -1)


def fault_spans(run: "Result", against: str) -> Iterator[tuple[str, float, float | None]]:
    """Each fault's kind, and the x of its start and of its end, if it ended."""
    if not run.metric_rows:
        return
    times, x = column(run, "time"), column(run, against)
    for i, event in enumerate(run.event_rows):
        if (kind := event["event"]) in KINDS or kind == "died":
            ending = getattr(KINDS.get(kind), "ending", None), event["agents"]
            ends = (e for e in run.event_rows[i:] if (e["event"], e["agents"]) == ending)
            end = next((float(np.interp(e["time"], times, x)) for e in ends), None)
            yield kind, float(np.interp(event["time"], times, x)), end
