"""The step under a delay of many iterations, whose harm is too slow for a search to show.

Stale messages can feed an oscillation that takes tens of delays to show in the error, and that
grows about as fast at any step above a far smaller, safe one. But x̄'s swing about its trend shows
the growth much sooner. So a ladder of steps gets one long trial, and the largest is taken whose
swing will still be small beside its error when the delay is over.
"""

import math
from collections.abc import Sequence

import numpy as np

from netemu.autostep.bench import Bench
from netemu.autostep.bundles import longest_delay
from netemu.autostep.judge import is_stable
from netemu.autostep.landscape import Landscape
from netemu.autostep.parts import Part
from netemu.autostep.trial import Trial
from netemu.plan.draft import Draft
from netemu.vectors import Vector

DELAYS_TO_SHOW = 64  # in the second half of which the slowest one that was measured triples
_LEAST_DELAYS = 16  # in a shorter trial, it has not begun
_LONG_DELAY = 16  # iterations. The search's own trials last for enough of any shorter delay.
_SHARE_TRIED = 0.4  # of the part's time, which keeps choosing cheaper than running
_SAMPLES = 128  # enough for the swing's size in each quarter
_SPACING = 4  # between the ladder's steps
# Growth from one quarter to the next, that may come from where the samples fall, or from chance.
_SAMPLING_ERROR = 1.03
_CHANCE = 1.15
_UNNOTICED = 0.2  # of the error at the trial's end, which goes on falling while the swing grows
_ROUNDED = 1e-7  # of the first error


def step_for_delay(draft: Draft, part: Part, landscape: Landscape, step: float) -> float:
    """This step, or a smaller one if the part has a long delay that this step would not bear."""
    delay = longest_delay(draft, part.network)
    lasting = part.share * draft.expected_iterations
    iterations = int(min(_SHARE_TRIED * lasting, DELAYS_TO_SHOW * delay))
    if delay < _LONG_DELAY or iterations < _LEAST_DELAYS * delay:
        return step
    # The delay margin: with gradients τ iterations old, descent needs step × curvature < π/(2τ).
    # A step that is near its limit with no delay makes that product about 1.
    margin = math.pi / (2 * delay)
    shares = [_SPACING**-rung for rung in range(math.ceil(-math.log(margin, _SPACING)))]
    ladder = [float(f"{step * share:.3g}") for share in shares]
    bench = Bench(draft, part, landscape)
    trials = bench.try_steps(ladder, iterations, _SAMPLES)
    steady = not landscape.stochastic and all(m.steady for m in part.network.distinct_models)
    calm = _calm(trials, lasting, _SAMPLING_ERROR if steady else _CHANCE)
    return calm[0].step if calm else float(f"{step * margin:.2g}")


def _calm(trials: Sequence[Trial], lasting: float, least_growth: float) -> list[Trial]:
    """Those in which no oscillation would show within so many iterations."""
    bounded = [trial for trial in trials if is_stable(trial, may_lag=True)]
    fastest = max(map(_growth, bounded), default=1.0)

    def is_calm(trial: Trial) -> bool:
        if trial.offsets is None or _growth(trial) <= 1 or fastest <= least_growth:
            return True
        last = np.array_split(trial.offsets, 4)[-1]
        # Growth is at first half hidden by what is dying away, and another step may show it better.
        growth = min(_growth(trial) ** 2, fastest)
        quarters = 4 * (lasting / trial.length - 1)
        return bool(_swing(last) * np.power(growth, quarters) <= _UNNOTICED * _size(last))

    return list(filter(is_calm, bounded))


def _growth(trial: Trial) -> float:
    """The factor by which its swing grew in the last quarter, or 1 if that can't be told."""
    if trial.offsets is None:
        return 1.0
    before, now = map(_swing, np.array_split(trial.offsets, 4)[-2:])
    return now / before if before > _ROUNDED * _size(trial.offsets[:1]) else 1.0


def _swing(points: Vector) -> float:
    """Their root mean square distance from the parabola that fits them best."""
    powers = np.vander(np.linspace(-1, 1, len(points)), 3)
    return _size(points - powers @ np.linalg.lstsq(powers, points)[0])


def _size(vectors: Vector) -> float:
    return float(np.sqrt(np.vecdot(vectors, vectors).mean()))
