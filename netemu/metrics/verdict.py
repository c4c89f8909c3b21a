"""Judging a run by its curve: converged, improving or stalled, and whether it blew up."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

TOLERANCE = 1e-6
_LEAST_GAIN = 0.999
_LEAST_TREND = 8  # rows
_FURTHEST_OPTIMUM = 1e3  # times the first objective


def error_name(rows: Sequence[dict[str, Any]]) -> str:
    """The measure that a run is judged by, and that `target` refers to."""
    return "distance" if rows and rows[-1]["distance"] is not None else "grad_norm"


def verdict(rows: Sequence[dict[str, Any]], target: float | None, since: float = 0) -> str:
    """The trend is that `since` the network last changed, unless it has only just done so."""
    name, tolerance = error_name(rows), target or TOLERANCE
    if not rows or rows[-1][name] is None:
        return "stalled"
    if max(rows[-1][name], rows[-1]["consensus_error"]) <= tolerance:
        return "converged"
    if len(settled := _since(rows, since)) >= _LEAST_TREND:
        rows = settled
    # On a badly conditioned problem the objective falls long before the distance does.
    falling = any(_falling(_series(rows, trend)) for trend in (name, "objective"))
    return "improving" if falling else "stalled"


def blew_up(
    rows: Sequence[dict[str, Any]], cold_objective: float, since: float = 0, scale: float = 0
) -> bool:
    """Whether it ends far worse than it would be with no work done, and is not on its way back."""
    objectives = _series(_since(rows, since), "objective")
    if not objectives or _falling(objectives):
        return False
    start = max([*_series(rows, "objective")[:1], cold_objective])
    # The last change of the network may have found the agents at another part's optimum.
    start = max(start, min(objectives[0], _FURTHEST_OPTIMUM * abs(start)))
    last = sorted(objectives[-max(len(objectives) // 8, 1) :])
    return not math.isfinite(objectives[-1]) or last[len(last) // 2] > start + max(
        abs(start), scale, 1e-9
    )


def _since(rows: Sequence[dict[str, Any]], time: float) -> list[dict[str, Any]]:
    return [row for row in rows if row["time"] >= time]


def _series(rows: Sequence[dict[str, Any]], name: str) -> list[float]:
    return [row[name] for row in rows if row[name] is not None]


def _falling(values: list[float]) -> bool:
    """Whether most of the last stretch lies below most of the one before, as noise seldom does."""
    if len(values) < _LEAST_TREND:
        return len(values) > 1 and values[-1] < values[-2]
    quarter = len(values) // 4
    before, last = sorted(values[-2 * quarter : -quarter]), sorted(values[-quarter:])
    high, low = last[3 * quarter // 4], before[quarter // 4]
    if high < low - (1 - _LEAST_GAIN) * abs(low):
        return True
    # A fault may have set the run back a short while ago.
    recent = values[-max(quarter // 3, 4) :]
    return all(b < a for a, b in pairwise(recent)) and recent[-1] < 0.9 * recent[0]
