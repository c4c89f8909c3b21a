"""Which step a longer round leaves, from curves that are made up."""

import numpy as np
import pytest

from netemu.autostep.endurance import enduring, rungs_around
from netemu.autostep.ladder import rung_of, step_of
from netemu.autostep.trial import Trial

ITERATIONS = np.linspace(0, 2000, 25)
WINNER, MARGIN = -10, 3


def falls(step):
    return np.exp(-step * ITERATIONS / 20)


def blows_up(step):
    return falls(step) + 1e-6 * np.exp(ITERATIONS / 100)


def turns_back(step):
    return falls(step) + 0.02 * (ITERATIONS / 2000) ** 8


def recovers(step):
    return 1 + 50 * (ITERATIONS > 0) * np.exp(-step * ITERATIONS / 200)


def largest_left(curves, may_lag=False, **fields):
    trials = {}
    for rung, curve in zip(rungs_around(WINNER, MARGIN), curves, strict=True):
        errors = curve(step_of(rung))
        offsets = np.sqrt(errors)[:, None]
        trials[rung] = Trial(step_of(rung), ITERATIONS, errors, offsets=offsets, **fields)
    lasted = enduring(trials, MARGIN, may_lag=may_lag)
    return rung_of(lasted[-1].step) if lasted else None


@pytest.mark.parametrize(
    ("curves", "rung"),
    [
        ([falls, falls, falls, falls], WINNER),
        ([blows_up, falls, falls, falls], WINNER - 3),
        ([blows_up, blows_up, falls, falls], WINNER - 6),
        ([blows_up, blows_up, blows_up, blows_up], None),
        ([falls, turns_back, falls, falls], WINNER - 3),
    ],
)
def test_the_winner_stays_only_if_it_and_its_margin_last(curves, rung):
    assert largest_left(curves) == rung


def test_a_turn_that_all_steps_share_counts_against_none():
    assert largest_left([lambda _: turns_back(0.2)] * 4) == WINNER


def test_a_bias_is_no_turn():
    assert largest_left([falls, turns_back, falls, falls], biased=True) == WINNER


def test_a_winner_that_is_catching_up_may_still_be_above_its_start():
    assert largest_left([recovers] * 4, may_lag=True, rest_distances=falls(0.1)) == WINNER
