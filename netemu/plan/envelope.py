"""A schedule's envelope: at each iteration, the largest step that is still to come.

A short trial under a warm-up would never meet the step that has to be stable, so trials follow the
envelope. It only falls, so it also says when a run's step has come down for good.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from netemu.agent.schedule import CONSTANT, Schedule
from netemu.errors import InputError, ProtocolError
from netemu.vectors import Vector

_POINTS = 1000  # evenly spaced, and as many in a geometric series, for what happens early
_LEAST_SHARE = 1e-12  # in place of zero, so that shares can be compared by their ratio


@dataclass(frozen=True, eq=False)
class Envelope:
    """`shares` of the `peak`, at some `iterations`. The peak is a share of `protocol.step`."""

    peak: float
    iterations: Vector
    shares: Vector

    @classmethod
    def of(cls, schedule: Schedule, length: int) -> Self:
        """Over a run of so many iterations. Raise InputError if a user's function fails."""
        if schedule == CONSTANT:
            return cls(1.0, np.zeros(1), np.ones(1))
        spaced = np.linspace(1, length, _POINTS), np.geomspace(1, length, _POINTS)
        iterations = np.union1d(*np.rint(spaced).astype(int)) - 1
        try:
            shares = np.array([schedule.share(k) for k in iterations.tolist()])
        except ProtocolError as error:
            raise InputError(str(error)) from error
        peak = float(shares.max()) or 1.0
        return cls(peak, iterations, np.maximum.accumulate(shares[::-1])[::-1] / peak)

    def in_place_of(self, schedule: Schedule) -> Schedule:
        """The schedule for trials. One that only falls from 1 is its own envelope."""
        if schedule.warm_up or schedule.function:
            return Schedule(function=self.share)
        return schedule

    def share(self, iteration: float) -> float:
        """Of the peak."""
        return float(np.interp(iteration, self.iterations, self.shares))

    def lately(self, iteration: float) -> float:
        """The mean share over the last quarter of so many iterations, which sets their noise."""
        quarter = max(iteration, 1) / 4
        mean = float(self.total(4 * quarter) - self.total(3 * quarter)) / quarter
        return max(mean, _LEAST_SHARE)

    def total(self, iterations: Vector | float) -> Vector:
        """The sum of the shares of so many iterations."""
        edges = np.append(self.iterations, self.iterations[-1] + 1)
        sums = np.append(0, np.cumsum(self.shares * np.diff(edges)))
        beyond = np.maximum(iterations - edges[-1], 0) * self.shares[-1]
        return np.asarray(np.interp(iterations, edges, sums) + beyond)

    @property
    def halved_by(self) -> float | None:
        """The iteration from which the step stays at half of its peak or less, if there is one."""
        low = self.iterations[self.shares <= 0.5]
        return float(low[0]) if len(low) else None
