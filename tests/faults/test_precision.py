"""However long a run, loss costs at most a factor of 100 in the final error."""

from fractions import Fraction
from itertools import count

import numpy as np
import pytest

import netemu
from netemu.agent.sums import ExactGrowth, RunningSum

EPSILON = np.finfo(float).eps


def averaging_error(graph, values, **settings):
    data = values, np.zeros(len(values))
    usual = {"protocol": "pull-sum", "engine": "sim", "topology": graph, "data": data}
    return np.abs(netemu.run(**usual | settings).x - values.mean(axis=0)).max()


@pytest.mark.parametrize("iterations", [1500, pytest.param(20_000, marks=pytest.mark.slow)])
def test_a_long_average_does_not_drift(iterations):
    values = 1e5 + np.random.default_rng(0).normal(size=(8, 3))
    assert averaging_error("ring:8", values, loss=0.3, iterations=iterations) < 10 * EPSILON * 1e5


@pytest.mark.parametrize("agents", [45, pytest.param(60, marks=pytest.mark.slow)])
def test_a_huge_transient_leaves_no_trace(agents):
    values = np.random.default_rng(0).normal(size=(agents, 2))
    assert averaging_error(f"skewed:{agents}", values, loss=0.1, iterations=250) < 100 * EPSILON


def test_a_skew_that_float64_cannot_hold_is_refused_with_advice_that_works():
    values = np.random.default_rng(0).normal(size=(80, 2))
    lossy = {"loss": 0.1, "iterations": 300}
    with pytest.raises(netemu.InputError, match=r"float64 cannot hold.*retransmit"):
        averaging_error("skewed:80", values, **lossy)
    advised = {"pacing": "sync", "recovery": "retransmit"}
    assert averaging_error("skewed:80", values, **lossy, **advised) < 100 * EPSILON


@netemu.protocol(tolerates_loss=True, matrix="push-pull")
async def push_diging(node):
    u, weight = node.x0, 1.0
    y = g = node.gradient(u)
    for k in count():
        mixed = await node.conserve(np.concatenate([u - node.step(k) * y, y, [weight]]))
        (u, y), weight = np.split(mixed[:-1], 2), mixed[-1]
        g, previous = node.gradient(u / weight), g
        y = y + g - previous
        yield u / weight


def test_a_mass_in_a_users_protocol_is_noticed_and_stays_exact():
    result = netemu.testing.run(protocol=push_diging, step=0.05, loss=0.2, iterations=2500)
    assert result.summary["distance"] < 100 * EPSILON


def test_a_tracker_never_pays_for_low_words():
    result = netemu.testing.run(protocol="dsgt", step=0.1, loss=0.2, iterations=1200, trace=True)
    assert result.summary["distance"] < 1e-13
    assert result.trace.bytes.tail(500).median() == 32 + 8 + 2 * 3 * 8


def test_long_messages_carry_low_words_too():
    values = 1e5 + np.random.default_rng(0).normal(size=(2, 70_000))
    assert averaging_error("ring:2", values, loss=0.1, iterations=80) < 10 * EPSILON * 1e5


def test_what_is_handed_out_adds_up_to_the_exact_weighted_sum():
    rng, weights = np.random.default_rng(1), np.full(3, 1 / 3)
    senders, highs = [RunningSum(1) for _ in weights], np.zeros((3, 1))
    receiver = ExactGrowth(weights, np.zeros(1))
    offered = handed_out = Fraction(0)
    for _ in range(2000):
        for i, sender in enumerate(senders):
            offer = rng.uniform(1, 2, 1)
            sender.add_exactly(offer, highs[i])
            receiver.lows[i] = sender.low
            offered += Fraction(weights[i]) * Fraction(offer[0])
        handed_out += Fraction(receiver.take(highs)[0])
    assert abs(offered - handed_out) <= 2 * EPSILON


@pytest.mark.parametrize("loss", [0, 0.01])
def test_the_cap_on_a_lone_agents_momentum_leaves_no_floor(loss):
    settings = {"topology": "grid:3x3", "problem": "least-squares", "step": 0.12, "loss": loss}
    result = netemu.run(engine="arrays", protocol="ass-dsgt", **settings)
    assert result.summary["distance"] < 1e-13
