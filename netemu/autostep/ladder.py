"""The ladder of steps that are tried, and which of its rungs have stable ones above them."""

import math
from collections.abc import Sequence

from netemu.autostep.judge import has_moved, is_stable, keeps_its_nudge
from netemu.autostep.trial import Trial

Round = dict[int, Trial]  # trials of one length, by rung

RUNGS_A_DOUBLING = 3  # so the nearest rung costs at most a quarter more iterations than the best
_WIDEST = 5  # rungs, as in a coarse survey
_NEAR = 2  # rungs, within which a finer grid would show nothing new


def with_margin(trials: Round, margin: int, *, may_lag: bool = False) -> list[Trial]:
    """The stable trials, smallest step first, above which all is stable for `margin` rungs."""
    safe = []
    for rung in sorted(trials):
        cleared = min((other for other in trials if other >= rung + margin), default=None)
        if cleared is not None and stable_from(trials, rung, cleared, may_lag=may_lag):
            safe.append(trials[rung])
    return safe


def gap_above_the_only_progress(trials: Round, candidates: list[Trial], margin: int) -> list[int]:
    """The rung that would give a margin to a step that gets somewhere, where no candidate does."""
    if any(map(has_moved, candidates)):
        return []
    moved = [rung for rung, trial in trials.items() if is_stable(trial) and has_moved(trial)]
    if not moved or any(0 <= rung - min(moved) - margin <= _NEAR for rung in trials):
        return []
    return [min(moved) + margin]


def moved_down(rungs: Sequence[int], top: int) -> list[int]:
    """A grid like this one from that rung down, but not so wide as to leap the steps that work."""
    drops = sorted(max(rungs) - rung for rung in rungs)
    return [top - min(drop, place * _WIDEST) for place, drop in enumerate(drops)]


def stable_from(
    trials: Round, lowest: int, highest: float = math.inf, *, may_lag: bool = False
) -> bool:
    between = (trial for rung, trial in trials.items() if lowest <= rung <= highest)
    return all(
        is_stable(trial, may_lag=may_lag) and not keeps_its_nudge(trial, trials.values())
        for trial in between
    )


def step_of(rung: int) -> float:
    return float(f"{2 ** (rung / RUNGS_A_DOUBLING):.2g}")


def rung_of(step: float) -> int:
    return round(RUNGS_A_DOUBLING * math.log2(step))
