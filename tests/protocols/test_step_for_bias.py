"""Protocols that rest off the optimum, and whose trials are far shorter than their runs."""

from itertools import count

import numpy as np
import pytest

import netemu
from netemu import protocol


@protocol(matrix="W")
async def local_steps(node):
    x = node.x0
    for k in count():
        for _ in range(5):
            x = x - node.step(k) * node.gradient(x)
        x = await node.average(x)
        yield x


def tracking_along(direction):
    """Gradient tracking that moves along this function of its tracker."""

    @protocol(matrix="W")
    async def tracking(node):
        x = node.x0
        y = g = node.gradient(x)
        for k in count():
            x, y = await node.exchange(average=x - node.step(k) * direction(y), conserve=y)
            g, previous = node.gradient(x), g
            y = y + g - previous
            yield x

    return tracking


sign_tracking = tracking_along(np.sign)
tracking = tracking_along(lambda y: y)


def rows(columns=1.0):
    """Six agents, each with a model of its own."""
    rng = np.random.default_rng(1)
    features = rng.standard_normal((6, 20, 4))
    return [(own * columns, own @ (1 + rng.standard_normal(4))) for own in features]


def last_gap(**settings):
    usual = {"topology": "cycle:6", "problem": "least-squares", "engine": "sim"}
    summary = netemu.run(**usual | settings).summary
    return summary["step"], summary["suboptimality"]


@pytest.mark.parametrize("method", ["choco-sgd", local_steps, sign_tracking])
def test_a_step_a_tenth_or_ten_times_as_large_ends_no_lower(method):
    step, gap = last_gap(protocol=method, data=rows())
    for factor in (0.1, 10):
        assert gap < last_gap(protocol=method, data=rows(), step=factor * step)[1]


def test_a_flat_direction_is_not_taken_for_a_bias():
    data = rows(columns=np.array([1, 1, 1, 0.03]))
    step, gap = last_gap(protocol=tracking, data=data, l2=0)
    built_in, _ = last_gap(protocol="dsgt", data=data, l2=0)
    assert step > built_in / 2
    assert gap < last_gap(protocol=tracking, data=data, l2=0, step=step / 2)[1]
