"""The record of one step's trial, and the ways of reading its curves."""

from dataclasses import dataclass

import numpy as np

from netemu.vectors import Vector

TINY = 1e-300
LEAST_FOR_QUARTERS = 12  # samples, for a median of three in each


@dataclass(frozen=True)
class Trial:
    """What one step did. Each array has a value for each of `iterations`, of which the first is 0.

    errors: of the run from the start.
    rest_distances: the agents' root mean square distance from the optimum, in the run from there.
    rest_errors: that run's errors, with noisy gradients or a bias.
    transients: the errors of the difference between the runs, in which those cancel.
    offsets: a row for each sample, of x̄ less the optimum, or with noise of that difference.
    reaches: the furthest agent's distance from the optimum, with exact gradients on lossy links.
    by_distance: the same trial, with squared distances for errors, if the target is a distance.
    biased: the protocol is known to rest off the optimum, so a high error is no instability.
    failure: what the protocol raised, if it did.
    """

    step: float
    iterations: Vector
    errors: Vector
    rest_distances: Vector | None = None
    rest_errors: Vector | None = None
    transients: Vector | None = None
    offsets: Vector | None = None
    reaches: Vector | None = None
    by_distance: "Trial | None" = None
    biased: bool = False
    failure: str = ""

    @property
    def length(self) -> float:
        """In iterations."""
        return float(self.iterations[-1])

    @property
    def has_optimum(self) -> bool:
        """Whether its errors are heights above a known optimum."""
        return self.offsets is not None

    @property
    def last_error(self) -> float:
        """The median of the last quarter's."""
        return float(np.median(last_quarter(self.errors)))

    @property
    def noise_floor(self) -> float:
        """The mean of the later `rest_errors`."""
        assert self.rest_errors is not None
        return float(self.rest_errors[len(self.rest_errors) // 2 :].mean())


def quarters(values: Vector) -> list[float]:
    """The median in each quarter of a trial's samples."""
    return [float(np.median(quarter)) for quarter in np.array_split(values, 4)]


def last_quarter(values: Vector) -> Vector:
    """Of a trial's samples, and at least one."""
    return values[-max(len(values) // 4, 1) :]


def log_envelope(errors: Vector) -> Vector:
    """The worst error from each sample on, so that a swing through the optimum is no arrival."""
    envelope = np.maximum.accumulate(errors[::-1])[::-1]
    envelope[-1] = envelope[-2]  # nor is the last sample's luck
    return np.log(envelope + TINY)
