"""Measuring the agents' x at one moment, by every metric of the registry."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from netemu.metrics.part import PartState
from netemu.metrics.registry import METRICS
from netemu.vectors import Vector

if TYPE_CHECKING:
    from netemu.metrics.estimate import Estimate
    from netemu.objectives import Problem

Measures = dict[str, float | None]  # by the name of the metric
NAMES = tuple(METRICS)


@dataclass(frozen=True)
class Snapshot:
    """`x` has one row an agent, NaN for a dead one. `parts` are the lasting groups."""

    x: Vector
    parts: list[list[int]]


def part_states(
    problem: Problem, snapshot: Snapshot, estimate: Estimate | None = None
) -> list[PartState]:
    """One for each part. Nothing is measured yet."""
    return [PartState(problem, part, snapshot.x[part], estimate) for part in snapshot.parts]


def measure(part: PartState, names: Sequence[str] = NAMES) -> Measures:
    """Nothing applies to a part whose agents are all down."""
    if not len(part.x):
        return dict.fromkeys(names)
    with np.errstate(all="ignore"):  # a diverging run is reported by its values
        return {name: METRICS[name].measure(part) for name in names}


def combine(parts: Sequence[PartState], measures: Sequence[Measures]) -> Measures:
    """The worst part's errors, and the parts' other measures averaged over the agents."""
    living = [index for index, part in enumerate(parts) if len(part.x)]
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
