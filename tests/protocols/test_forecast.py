"""A noise floor that is still rising when its trial ends."""

import numpy as np
import pytest

from netemu.agent.schedule import CONSTANT
from netemu.autostep.forecast import Forecast
from netemu.autostep.trial import Trial
from netemu.plan.envelope import Envelope

LENGTH = 200
FORECAST = Forecast(Envelope.of(CONSTANT, LENGTH))


def with_noise(noise):
    iterations = np.linspace(0, LENGTH, len(noise))
    return Trial(0.1, iterations, np.geomspace(1, 0.1, len(noise)), rest_errors=noise)


def test_noise_that_piles_up_as_a_power_is_taken_to_go_on_so():
    trial = with_noise(np.linspace(0, 0.1, 32) ** 2.9)
    rise = FORECAST.floor(trial, 4 * LENGTH) / FORECAST.floor(trial, LENGTH)
    assert rise == pytest.approx(4**2.9, rel=0.2)


@pytest.mark.parametrize("first", [1e-6, 1e-70])
def test_however_steep_it_is_not_taken_to_go_on_for_ever(first):
    trial = with_noise(np.geomspace(first, 0.01, 32))
    assert FORECAST.floor(trial, 10**8) == FORECAST.floor(trial, 16 * LENGTH)
    assert FORECAST.floor(trial, 10**8) == pytest.approx(16**3 * trial.noise_floor)
