"""A step that is safe, though its trial has ended before it made up for a setback.

A protocol's first iterations may throw the error above its start at every step that is large enough
to get anywhere. The stable steps then all stand still, and one that lags is the better choice.
"""

from collections.abc import Sequence
from itertools import filterfalse

from netemu.autostep.judge import has_moved, is_stable
from netemu.autostep.ladder import Round, with_margin
from netemu.autostep.trial import LEAST_FOR_QUARTERS, Trial, quarters
from netemu.plan.envelope import Envelope

_FAR = 2  # times the first error


def catching_up(
    trials: Round, margin: int, evidence: Sequence[Trial], envelope: Envelope, horizon: int
) -> Trial | None:
    """The largest step with this margin at rest, if a run of `horizon` iterations gets it anywhere.

    `evidence` is every stable trial so far, of any length.
    """
    safe = list(filterfalse(_is_running_away, with_margin(trials, margin, may_lag=True)))
    if not safe or safe[-1].length >= horizon:
        return None
    lagging = safe[-1]
    if moved := [trial for trial in trials.values() if is_stable(trial) and has_moved(trial)]:
        step_sum = min(trial.step * envelope.total(trial.length) for trial in moved)
        return lagging if lagging.step * envelope.total(horizon) >= step_sum else None
    all_stand_still = bool(evidence) and not any(map(has_moved, evidence))
    return lagging if all_stand_still and _recovers_in_time(lagging, horizon) else None


def _is_running_away(trial: Trial) -> bool:
    """Whether it ends far above its start and still rising, so that its peak is unknown."""
    if len(trial.errors) < LEAST_FOR_QUARTERS:
        return False
    *_, third, last = quarters(trial.errors)
    return bool(last > max(third, _FAR * trial.errors[0]))


def _recovers_in_time(trial: Trial, horizon: int) -> bool:
    """Whether it has fallen for two quarters, fast enough to be below its start halfway through."""
    if len(trial.errors) < LEAST_FOR_QUARTERS:
        return False
    _, second, third, last = quarters(trial.errors)
    quarters_to_come = 4 * (horizon / 2 / trial.length - 1)
    if not (second > third > last > 0 and quarters_to_come > 0):
        return False
    return bool(last * (last / third) ** quarters_to_come < trial.errors[0])
