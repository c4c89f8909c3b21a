"""The step of a protocol that rests off the optimum, and the further off the larger its step.

A bias does that, and so does a sign or a clipped move that never gets shorter. The best step of a
trial is then the one that has just reached its level when the trial ends. A longer run does better
with a smaller step, since progress depends on the sum of the steps and the level on their size.

The level is seen in a run from the optimum, where each agent keeps its own gradient. An exact
protocol is pulled away too, but then comes back.
"""

from dataclasses import replace

import numpy as np

from netemu.autostep.forecast import Forecast
from netemu.autostep.judge import ARRIVED, time_below
from netemu.autostep.trial import Trial, last_quarter

_FALLS, _RISES = 0.75, 1.5  # from the second quarter to the last: between these it is level
_BAND = 2  # times its level, within which an error has arrived there
_SPARE = 3  # times the sum of steps that reached the trial's level, since the run's lies lower
_WITHIN = 0.6  # of a target, for the level: a large step's bias grows less than in proportion
_SHARES = np.geomspace(1, 1e-6, 61)  # a factor of 1.26 apart, as the ladder's steps are


def shows_a_level(trial: Trial) -> bool:
    """Whether the run from the optimum has come to rest off it."""
    assert trial.rest_errors is not None
    _, second, _, last = np.array_split(trial.rest_errors, 4)
    if np.median(last) <= ARRIVED * trial.errors[0]:
        return False
    # Where moves jitter, one of the two may change by chance.
    sizes = np.median, np.max
    return any(_FALLS * size(second) < size(last) < _RISES * size(second) for size in sizes)


def share_for_bias(
    trial: Trial, noise: float, forecast: Forecast, iterations: int, target: float | None
) -> float:
    """The share of the trial's step that ends lowest in a run of so many iterations.

    `noise` is the part of its level that the gradients' noise explains. With a `target` distance it
    is the share that rests just within that, since a smaller one would get there later.
    """
    assert trial.transients is not None
    bias = trial.noise_floor - noise
    if bias <= max(noise, ARRIVED * trial.errors[0]):
        return 1.0

    def last_error(share: float) -> float:
        # A bias shrinks with the step, and so its error with the square.
        level = noise * share + bias * share**2
        return level + forecast.transient(trial, [trial], share * iterations)

    # Where moves jitter, the two runs never meet, and hide how the first error goes on falling.
    reached = _BAND * max(trial.noise_floor, last_quarter(trial.transients).max())
    to_level = time_below(replace(trial, errors=trial.transients), reached)
    least = _SPARE * max(to_level, trial.iterations[1]) / iterations
    if target and trial.by_distance:
        within = _WITHIN * target / trial.by_distance.noise_floor**0.5
        if within >= least:
            return min(within, 1.0)
    return float(min(max(min(_SHARES, key=last_error), least), 1.0))
