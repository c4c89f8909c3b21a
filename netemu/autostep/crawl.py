"""Long trials of far larger steps, where the winner would hardly get anywhere.

A protocol's first iterations can throw the error far above its start at steps that win in the end.
No short trial shows that.
"""

from collections.abc import Callable, Sequence

from netemu.autostep.judge import has_moved, has_turned_back, is_stable
from netemu.autostep.ladder import Round, with_margin
from netemu.autostep.trial import Trial

STEPS_A_ROUND = 4
_SPACING = 5  # rungs, a factor of 3: more than the least margin
_DROPS = (5, 10, 20, 30)  # rungs below a winner that goes wrong, down to a thousandth of its step
_CRAWL = 0.9  # of the first error: a run that leaves more is of no use
_RUIN = 2  # times the first error, which is more than a trial's bad luck


def crawls(trial: Trial) -> bool:
    """Whether nearly all of its way to a known optimum is still to go."""
    return trial.has_optimum and _error_left(trial) > _CRAWL


def replacements(
    winner: int, margin: int, rounds: int, try_rungs: Callable[[Sequence[int]], Round]
) -> list[Trial]:
    """The long trials to choose among, or none if they give no reason to leave the winner's rung.

    They go up from it for as long as the largest is stable, in at most so many `rounds`.
    """
    trials = try_rungs(_rungs_from(winner))
    for _ in range(rounds - 1):
        if not is_stable(trials[max(trials)]):
            break
        trials |= try_rungs(_rungs_from(max(trials) + _SPACING))
    progressing = list(filter(_keeps_its_progress, with_margin(trials, margin)))
    if any(trial is not trials[winner] for trial in progressing):
        return progressing
    if _error_left(trials[winner]) < _RUIN:
        return []
    smaller = try_rungs([winner - drop for drop in _DROPS])
    return with_margin(smaller, margin) or [smaller[min(smaller)]]


def _rungs_from(first: int) -> range:
    return range(first, first + STEPS_A_ROUND * _SPACING, _SPACING)


def _keeps_its_progress(trial: Trial) -> bool:
    return has_moved(trial) and not has_turned_back(trial)


def _error_left(trial: Trial) -> float:
    """As a share of the first."""
    return float(trial.last_error / trial.errors[0])
