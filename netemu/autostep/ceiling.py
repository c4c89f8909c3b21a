"""The largest step for a run whose trials are too short to reach the limit of stability.

On a two-way network that loses nothing, a step above the limit soon shows it. Round a long one-way
cycle, or under loss, it takes many iterations, and a smaller step just takes longer: any step goes
wrong when its sum is as large. The largest stable step then falls as 1/length from round to round,
and is taken to fall on so.
"""

import math
from dataclasses import dataclass, replace

from netemu.autostep.judge import has_moved, is_stable
from netemu.autostep.ladder import Round, rung_of
from netemu.autostep.trial import Trial

LEAST_TELLING = 64  # iterations. In half as many, a step past the limit may yet look stable.
_AS_FAST = 0.8  # of that rate, since a survey places the limit only to a doubling
_SAFE = 0.7  # of the step that would just last


@dataclass(frozen=True)
class Ceiling:
    """For a run of so many `iterations`.

    circling: the iterations in which an instability round a one-way cycle shows, or 0.
    """

    iterations: int
    circling: int
    lossy: bool

    def above(self, chosen: Trial, surveyed: Trial, trials: Round) -> float:
        """From the survey's largest stable trial and the last round, or infinity for none."""
        stable = [rung for rung, trial in trials.items() if _has_lasted(trial)]
        limit = max([rung_of(chosen.step), *stable])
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


def _has_lasted(trial: Trial) -> bool:
    """One that is back at its start has not. A jolt passes, and says nothing of a longer run."""
    return is_stable(replace(trial, reaches=None)) and has_moved(trial)
