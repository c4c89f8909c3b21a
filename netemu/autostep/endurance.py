"""A last, narrow round that goes on for longer, where a step may go wrong late.

Under loss, or round a long one-way cycle, a step can pass a short trial and still ruin the run.
Four steps can be afforded for longer than a whole grid, and often for the whole run.
"""

from collections.abc import Sequence

from netemu.autostep.judge import Judge, has_turned_back
from netemu.autostep.ladder import RUNGS_A_DOUBLING, Round, with_margin
from netemu.autostep.trial import Trial

LEAST_LENGTHENING = 1.25  # of the winner's trial. Less would show nothing new.
_LEAST_DROP = 2  # rungs, so that the step to fall back on is not just as near the limit


def rungs_around(winner: int, margin: int) -> list[int]:
    """The step that gives the winner its margin, the winner, and two to fall back on."""
    fallback = winner - max(margin, _LEAST_DROP)
    return [winner + margin, winner, fallback, fallback - RUNGS_A_DOUBLING]


def most_enduring(trials: Round, margin: int, judge: Judge, evidence: Sequence[Trial]) -> Trial:
    """The best that has kept its margin and its progress, or else the smallest."""
    lasted = [trial for trial in with_margin(trials, margin) if not has_turned_back(trial)]
    return judge.best(lasted, evidence) if lasted else trials[min(trials)]
