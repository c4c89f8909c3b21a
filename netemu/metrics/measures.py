"""Measuring the agents' x by every metric of the registry.

A small network's measures are nearly all calls of NumPy, which several moments can share.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from netemu.metrics.part import PartState, are_alive
from netemu.metrics.registry import METRICS
from netemu.vectors import Vector

if TYPE_CHECKING:
    from netemu.metrics.estimate import Estimate
    from netemu.objectives import Problem

Measures = dict[str, float | None]  # by the name of the metric
NAMES = tuple(METRICS)


class Snapshot(NamedTuple):
    """`x` has one row an agent, NaN for a dead one. `parts` are the lasting groups.

    Of several moments with the same living agents, `x` has a first axis more.
    """

    x: Vector
    parts: list[list[int]]


class Measured(NamedTuple):
    """The measures of one moment: of the whole network, and of each of its parts."""

    whole: Measures
    parts: Sequence[Measures]


def part_states(
    problem: Problem, snapshot: Snapshot, estimate: Estimate | None = None
) -> list[PartState]:
    """One for each part. Nothing is measured yet."""
    x, parts = snapshot
    if len(parts) == 1 and len(parts[0]) == x.shape[-2]:  # the whole network, which needs no copy
        return [PartState(problem, parts[0], x, estimate)]
    return [PartState(problem, part, x.take(part, axis=-2), estimate) for part in parts]


def measure(part: PartState, names: Sequence[str] = NAMES) -> Measures:
    """Of a part at one moment."""
    [measures] = _at_each_moment(part, names)
    return measures


def measure_network(parts: Sequence[PartState], names: Sequence[str] = NAMES) -> Measured:
    """Of all the parts at one moment."""
    measures = [measure(part, names) for part in parts]
    return Measured(_combine(parts, measures), measures)


def measure_together(
    problem: Problem, snapshots: Sequence[Snapshot], estimate: Estimate | None = None
) -> list[Measured]:
    """Each snapshot gets the very bits that `measure_network` would give it."""
    measured = []
    for (groups, _), alike in groupby(snapshots, _membership):
        moments = np.array([snapshot.x for snapshot in alike])
        parts = part_states(problem, Snapshot(moments, groups), estimate)
        by_part = [_at_each_moment(part, NAMES) for part in parts]
        for moment in range(len(moments)):
            measures = [of_part[moment] for of_part in by_part]
            measured.append(Measured(_combine(parts, measures), measures))
    return measured


def _membership(snapshot: Snapshot) -> tuple[list[list[int]], bytes]:
    return snapshot.parts, are_alive(snapshot.x).tobytes()


def _at_each_moment(part: PartState, names: Sequence[str]) -> list[Measures]:
    """Nothing applies to a part whose agents are all down."""
    nothing = [None] * math.prod(part.moments)
    columns = []
    with np.errstate(all="ignore"):  # a diverging run is reported by its values
        for name in names:
            values = METRICS[name].measure(part) if part.living else None
            columns.append(nothing if values is None else values.ravel().tolist())
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def _combine(parts: Sequence[PartState], measures: Sequence[Measures]) -> Measures:
    """The worst part's errors, and the parts' other measures averaged over the agents."""
    living = [index for index, part in enumerate(parts) if part.living]
    if len(living) == 1:
        return measures[living[0]]
    sizes = [len(parts[index].agents) for index in living]
    combined: Measures = {}
    for name in measures[0] if measures else NAMES:
        values = [value for index in living if (value := measures[index][name]) is not None]
        # A part with no known optimum must not hide behind the others' distances.
        if not living or len(values) < len(living):
            combined[name] = None
        elif METRICS[name].is_error:
            combined[name] = max(values)
        else:
            combined[name] = float(np.average(values, weights=sizes))
    return combined
