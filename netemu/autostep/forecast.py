"""What a trial's error would be in a longer run: a floor, and what is left of the first error."""

import math
from collections.abc import Sequence

import numpy as np

from netemu.autostep.trial import LEAST_FOR_QUARTERS, Trial, log_envelope, quarters
from netemu.plan.envelope import Envelope
from netemu.vectors import Vector

_SLOWEST_RATE = 0.5  # stochastic gradient descent's error falls as 1/√k, or faster
_CLEARLY = 10  # from the second quarter's noise to the last's, which chance does not bring about
_STEADILY = 2  # from each quarter to the next: more than a random walk gains
_STEEPEST = 3  # the exponent of the variance of noise that is summed twice, by a tracker and by x
_LONGEST_RISE = 16  # times a trial's length, since mixing sets in at last
_SECOND_TO_LAST = 7 / 3  # the ratio of the times of those quarters' middles


class Forecast:
    """For trials with `rest_errors` and `transients`, under a schedule with this envelope.

    prelude: the share of a trial that may pass before its fault begins.
    """

    def __init__(self, envelope: Envelope, prelude: float = 0.0) -> None:
        self._envelope = envelope
        self._prelude = prelude

    def floor(self, trial: Trial, iteration: float) -> float:
        """The noise floor at this iteration. A decaying step or variance reduction lowers it.

        Where mixing is far slower than a trial, noise is still piling up at the trial's end.
        """
        assert trial.rest_errors is not None
        end, lately = trial.length, self._envelope.lately
        shrinking = lately(iteration) / lately(end)
        unscheduled = (
            trial.rest_errors * lately(end) / np.array(list(map(lately, trial.iterations)))
        )
        exponent = _exponent(unscheduled)
        if exponent >= 0:
            piling_up = min(max(iteration / end, 1), _LONGEST_RISE) ** exponent
            return float(shrinking * trial.noise_floor * piling_up)
        seen = math.exp(np.interp(iteration, trial.iterations, log_envelope(unscheduled)))
        return float(shrinking * seen * min(end / iteration, 1) ** -exponent)

    def transient(self, trial: Trial, evidence: Sequence[Trial], iteration: float) -> float:
        """What is left of the first error at this iteration, apart from the floor."""
        step_sum = float(trial.step * self._envelope.total(iteration))
        if iteration <= trial.length:
            return self._seen(trial, step_sum)
        # A larger step's error may be a bias of its own, so this one's own trend counts too. But
        # that may be only the end of the steep directions, and is trusted for no fast fall.
        own = self._beyond(trial, step_sum, min(self._rate(trial), _SLOWEST_RATE))
        return min(own, self._guided(trial, evidence, step_sum))

    def _guided(self, trial: Trial, evidence: Sequence[Trial], step_sum: float) -> float:
        """The same, as a larger step shows it, since progress depends on the sum of the steps."""
        larger = [other for other in evidence if other.step >= trial.step]
        end = self._step_sums(trial)[-1]

        def head_start(guide: Trial) -> float:
            return float(max(self._prelude * self._step_sums(guide)[-1] - end, 0))

        further = [one for one in larger if self._step_sums(one)[-1] >= step_sum + head_start(one)]
        if further:
            guide = min(further, key=lambda other: other.step)
            left = self._seen(guide, step_sum + head_start(guide))
        else:
            guide = min(larger, key=lambda other: _transients(other)[-1], default=trial)
            rate = max(self._rate(guide), _SLOWEST_RATE)
            left = self._beyond(guide, step_sum + head_start(guide), rate)
        if not self._prelude:
            return left
        # The larger step got further before the fault began, so only its fall since then counts.
        return left * self._seen(trial, end) / self._seen(guide, end + head_start(guide))

    def _seen(self, trial: Trial, step_sum: float) -> float:
        """The transient when the steps had added up to `step_sum`."""
        return math.exp(
            np.interp(step_sum, self._step_sums(trial), log_envelope(_transients(trial)))
        )

    def _rate(self, trial: Trial) -> float:
        """The exponent of the power law by which the transient fell in the trial's second half."""
        end = self._step_sums(trial)[-1]
        return math.log2(self._seen(trial, end / 2) / self._seen(trial, end))

    def _beyond(self, trial: Trial, step_sum: float, rate: float) -> float:
        """The transient past the trial's end, if it goes on falling by this power law."""
        end = self._step_sums(trial)[-1]
        return float(self._seen(trial, end) * (end / step_sum) ** rate)

    def _step_sums(self, trial: Trial) -> Vector:
        """At each sample, the sum of the steps taken."""
        return trial.step * self._envelope.total(trial.iterations)


def _exponent(noise: Vector) -> float:
    """That of the power law by which it clearly falls or rises, or 0."""
    if len(noise) < LEAST_FOR_QUARTERS:
        return 0.0
    _, second, third, last = quarters(noise)
    falls = second > third > last > 0 and second > _CLEARLY * last
    rises = last > _STEADILY * third > _STEADILY**2 * second > 0 and last > _CLEARLY * second
    return min(math.log(last / second, _SECOND_TO_LAST), _STEEPEST) if falls or rises else 0.0


def _transients(trial: Trial) -> Vector:
    assert trial.transients is not None
    return trial.transients
