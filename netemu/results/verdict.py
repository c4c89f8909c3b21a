"""Judging a run by its curve: converged, improving or stalled, and whether it blew up."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

TOLERANCE = 1e-6
_LEAST_GAIN = 0.999


def error_name(rows: Sequence[dict[str, Any]]) -> str:
    """The measure that a run is judged by, and that `target` refers to."""
    return "distance" if rows and rows[-1]["distance"] is not None else "grad_norm"


def verdict(rows: Sequence[dict[str, Any]], target: float | None) -> str:
    name, tolerance = error_name(rows), target or TOLERANCE
    if not rows or rows[-1][name] is None:
        return "stalled"
    if max(rows[-1][name], rows[-1]["consensus_error"]) <= tolerance:
        return "converged"
    trends = [name] if name == "distance" else [name, "objective"]
    return "improving" if any(_falling(_series(rows, trend)) for trend in trends) else "stalled"


def blew_up(rows: Sequence[dict[str, Any]], cold_objective: float) -> bool:
    """Whether it ends far worse than it would be with no work done, and is not on its way back."""
    objectives = _series(rows, "objective")
    if not objectives or _falling(objectives):
        return False
    start = max(objectives[0], cold_objective)
    last = sorted(objectives[-max(len(objectives) // 8, 1) :])
    return not math.isfinite(objectives[-1]) or last[len(last) // 2] > start + abs(start) + 1e-9


def first_within(rows: Sequence[dict[str, Any]], target: float) -> dict[str, Any] | None:
    name = error_name(rows)
    return next((row for row in rows if row[name] is not None and row[name] <= target), None)


def _series(rows: Sequence[dict[str, Any]], name: str) -> list[float]:
    return [row[name] for row in rows if row[name] is not None]


def _falling(values: list[float]) -> bool:
    """Whether most of the last stretch lies below most of the one before, as noise seldom does."""
    if len(values) < 8:
        return len(values) > 1 and values[-1] < values[-2]
    quarter = len(values) // 4
    before, last = sorted(values[-2 * quarter : -quarter]), sorted(values[-quarter:])
    high, low = last[3 * quarter // 4], before[quarter // 4]
    if high < low - (1 - _LEAST_GAIN) * abs(low):
        return True
    # A fault may have set the run back a short while ago.
    recent = values[-max(quarter // 3, 4) :]
    return all(b < a for a, b in pairwise(recent)) and recent[-1] < 0.9 * recent[0]
