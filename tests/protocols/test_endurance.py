"""Which step a longer round leaves, from curves that are made up."""

import numpy as np
import pytest

from netemu.agent.schedule import CONSTANT
from netemu.autostep.endurance import most_enduring, rungs_around
from netemu.autostep.judge import Judge
from netemu.autostep.ladder import rung_of, step_of
from netemu.autostep.trial import Trial
from netemu.plan.envelope import Envelope

ITERATIONS = np.linspace(0, 2000, 25)
WINNER, MARGIN = -10, 3


def falls(step):
    return np.exp(-step * ITERATIONS / 20)


def blows_up(step):
    return falls(step) + 1e-6 * np.exp(ITERATIONS / 100)


def turns_back(step):
    return falls(step) + 0.02 * (ITERATIONS / 2000) ** 8


@pytest.mark.parametrize(
    ("curves", "rung"),
    [
        ([falls, falls, falls, falls], WINNER),
        ([blows_up, falls, falls, falls], WINNER - 3),
        ([blows_up, blows_up, falls, falls], WINNER - 6),
        ([blows_up, blows_up, blows_up, blows_up], WINNER - 6),
        ([falls, turns_back, falls, falls], WINNER - 3),
    ],
)
def test_the_winner_stays_only_if_it_and_its_margin_last(curves, rung):
    trials = {}
    for place, curve in zip(rungs_around(WINNER, MARGIN), curves, strict=True):
        errors = curve(step_of(place))
        trials[place] = Trial(step_of(place), ITERATIONS, errors, offsets=np.sqrt(errors)[:, None])
    envelope = Envelope.of(CONSTANT, 2000)
    judge = Judge(2000, envelope, None, stops=False)
    assert rung_of(most_enduring(trials, MARGIN, judge, []).step) == rung
