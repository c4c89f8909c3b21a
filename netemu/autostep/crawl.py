"""A last round that looks upwards, where the winner would only crawl.

A protocol's first iterations, or a long one-way cycle, can throw the error far above its start at
steps that win in the end. Only trials as long as the run show that.
"""

import numpy as np

from netemu.autostep.judge import has_moved, has_turned_back
from netemu.autostep.ladder import Round, with_margin
from netemu.autostep.trial import Trial, last_quarter

RUNGS_UPWARDS = (0, 5, 10, 15)  # from the winner's: 1, 3, 10 and 32 times its step
_CRAWL = 0.9  # of the first error


def crawls(trial: Trial) -> bool:
    """Whether nearly all of its way to a known optimum is still to go."""
    has_optimum = trial.offsets is not None
    return has_optimum and bool(np.median(last_quarter(trial.errors)) > _CRAWL * trial.errors[0])


def getting_on(trials: Round, margin: int) -> list[Trial]:
    """Those with this margin that end below their start, and have kept their progress."""
    safe = with_margin(trials, margin)
    return [trial for trial in safe if has_moved(trial) and not has_turned_back(trial)]
