"""A last, narrow round that goes on for longer, where a step may go wrong late.

Under loss, or round a long one-way cycle, a step can pass a short trial and still ruin the run.
Four steps can be afforded for longer than a whole grid, and often for the whole run.
"""

from netemu.autostep.judge import has_turned_back
from netemu.autostep.ladder import RUNGS_A_DOUBLING, Round, with_margin
from netemu.autostep.trial import Trial

LEAST_LENGTHENING = 1.5  # of the winner's trial. Less would show nothing new.
_LEAST_DROP = 2  # rungs, so that the step to fall back on is not just as near the limit


def rungs_around(winner: int, margin: int) -> list[int]:
    """The step that gives the winner its margin, the winner, and two to fall back on."""
    fallback = winner - max(margin, _LEAST_DROP)
    return [winner + margin, winner, fallback, fallback - RUNGS_A_DOUBLING]


def enduring(trials: Round, margin: int, *, may_lag: bool) -> list[Trial]:
    """Those that have kept their margin and their progress, or else just their margin.

    All have had the same luck, so if all turn back, that is no fault of a step.
    """
    safe = with_margin(trials, margin, may_lag=may_lag)
    return [trial for trial in safe if not has_turned_back(trial)] or safe
