"""The largest step for a run whose trials are too short to reach the limit of stability.

On a network that mixes slowly or loses much, even a step far above the limit takes many iterations
to show it, and a smaller one just takes longer. The least step that fails then says little of the
limit. But how it falls with time can be seen, and followed to the run's length.
"""

import math
from collections.abc import Sequence

import numpy as np

from netemu.autostep.trial import Trial, last_quarter, quarters

_FAILED = 1.5  # times the first error, which a jittering one seldom passes
_PLAINLY = 2  # times that
_TURNING = 1.15  # from the third quarter to the last
_FITTED = 4  # the least steps that fail
_FEWEST = 3  # of them, for a law
_FURTHEST = 20  # times the chosen step: a law is not followed down from further above
_EARLIEST = 1 / 8  # of a trial: the samples cannot time a sooner failure
# A step that fails after k iterations is proportional to k to the minus such an exponent.
_FLATTEST = 0.6  # near a true limit it is less, since the time there grows without bound
_STEEPEST = 1.5  # a steeper law does not hold for long
_OVERDUE = 0.9  # of a trial: a step that should have failed sooner, and has not, refutes the law
_LATER = 2  # times the run's length, since the error turns well before it fails
_AS_FAST = 0.8  # of 1/length, since a survey places the limit only to a doubling


def by_failure_times(trials: Sequence[Trial], chosen: float, iterations: int) -> float:
    """For a run of so many iterations, or infinity unless the times follow a power law."""
    # One that blew up has no samples, and so no length.
    by_length = sorted(trials, key=lambda trial: trial.length or math.inf)
    by_step = {trial.step: trial for trial in by_length}
    failures = {step: _failure_time(by_step[step]) for step in sorted(by_step)}
    steps = [step for step, time in failures.items() if time][:_FITTED]
    if len(steps) < _FEWEST or steps[0] > _FURTHEST * chosen:
        return math.inf
    if any(trial.length >= iterations for trial in trials):
        return math.inf
    times = [failures[step] for step in steps]
    slope, _ = np.polyfit(np.log(steps), np.log(times), 1)
    if not -1 / _FLATTEST < slope < 0:
        return math.inf
    for trial in by_step.values():
        due = times[0] * (trial.step / steps[0]) ** slope
        if due < _OVERDUE * trial.length and _holds(trial):
            return math.inf
    return float(steps[0] * (times[0] / (_LATER * iterations)) ** min(-1 / slope, _STEEPEST))


def by_falling_limit(early: Trial, late: Trial, iterations: int) -> float:
    """The same, from the largest stable steps of two rounds, if they fall as 1/length.

    Under loss they may: any step then goes wrong when its sum is as large.
    """
    fall, longer = early.step / late.step, late.length / early.length
    if longer <= 1 or fall <= 2 or fall < longer**_AS_FAST:
        return math.inf
    return late.step * late.length / iterations


def _holds(trial: Trial) -> bool:
    """Whether it has not failed, and is not on its way to that."""
    if not trial.length:
        return False
    *_, before, last = quarters(trial.errors)
    return last < min(_FAILED * trial.errors[0], _TURNING * before)


def _failure_time(trial: Trial) -> float:
    """The iteration at which its error rose far above the first, or 0 if that cannot be timed."""
    errors = trial.errors
    if trial.biased or not np.isfinite(errors).all() or errors[0] <= 0:
        return 0.0
    level = _FAILED * errors[0]
    (below,) = np.nonzero(errors <= level)
    # A lasting oscillation crosses that level at any time.
    crossed_once = below[-1] == len(below) - 1
    if errors[-1] <= level or not (crossed_once or last_quarter(errors).min() > _PLAINLY * level):
        return 0.0
    around = slice(below[-1], below[-1] + 2)
    time = float(np.interp(level, errors[around], trial.iterations[around]))
    return time if time >= _EARLIEST * trial.length else 0.0
