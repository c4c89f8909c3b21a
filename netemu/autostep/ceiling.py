"""The largest step for a run whose trials are too short to reach the limit of stability.

On a two-way network that loses nothing, a step above the limit soon shows it. Round a long one-way
cycle, or under loss, it takes many iterations, and a smaller step just takes longer: any step goes
wrong when its sum is as large. The largest stable step then falls as 1/length from round to round,
and is taken to fall on so.
"""

import math
from dataclasses import dataclass, replace
from itertools import takewhile

from netemu.autostep.judge import has_moved, is_stable
from netemu.autostep.ladder import Round, rung_of
from netemu.autostep.trial import Trial

LEAST_TELLING = 64  # iterations. In half as many, a step past the limit may yet look stable.
_AS_FAST = 0.8  # of that rate, since a survey places the limit only to a doubling
_SAFE = 0.5  # of the step that would just last


@dataclass(frozen=True)
class Ceiling:
    """For a run of so many `iterations`.

    circling: the iterations in which an instability round a one-way cycle shows, or 0.
    """

    iterations: int
    circling: int
    lossy: bool

    def above(self, chosen: Trial, surveyed: Trial, trials: Round) -> float:
        """From a shorter round's largest stable trial and a later round, or infinity for none."""
        limit = _limit(trials, rung_of(chosen.step))
        if limit == max(trials):
            return math.inf
        last = trials[limit]
        fall, longer = surveyed.step / last.step, last.length / surveyed.length
        if longer < 1 or fall <= 2 or fall < longer**_AS_FAST:
            return math.inf
        # Otherwise the survey may only have been too short to show a plain limit.
        by_loss = self.lossy and surveyed.length >= LEAST_TELLING
        until = self.iterations if by_loss else min(self.iterations, self.circling)
        return _SAFE * last.step * last.length / until if last.length < until else math.inf


def _limit(trials: Round, chosen: int) -> int:
    """The highest rung that has lasted, and is not back at its start.

    One above a failure has only been lucky. A jolt passes, and says nothing of a longer run.
    """
    above = sorted(rung for rung in trials if rung > chosen)
    stable = takewhile(lambda rung: is_stable(replace(trials[rung], reaches=None)), above)
    return max((rung for rung in stable if has_moved(trials[rung])), default=chosen)
