"""Protocols that rest off the optimum, and whose trials are far shorter than their runs."""

from itertools import count

import numpy as np
import pytest

import netemu
from netemu import protocol
from netemu.compressors import expand, top_k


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


@protocol(matrix="W")
async def compressed_tracking(node):
    """BEER, whose trackers take long to undo the first pull of the agents' own gradients."""
    x = node.x0
    y = g = node.gradient(x)
    copies = mixed = np.zeros((2, len(x)))
    for k in count():
        pull, tracker_pull = 0.4 * (mixed - copies)
        x = x + pull - node.step(k) * y
        g, previous = node.gradient(x), g
        y = y + tracker_pull + g - previous
        changes = np.array([expand(top_k(change, 0.3)) for change in (x, y) - copies])
        copies, mixed = copies + changes, mixed + await node.average(changes)
        yield x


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


@pytest.fixture
def one_class_each(shared):
    data = shared / "tables/heart_scale"
    return {"data": data, "split": "label", "topology": "cycle:8", "problem": "logistic"}


def test_a_slow_tracker_is_not_taken_for_a_bias(one_class_each):
    assert last_gap(protocol=compressed_tracking, **one_class_each)[1] < 1e-10


def test_a_bias_is_seen_where_the_loss_flattens(one_class_each):
    _, gap = last_gap(protocol="choco-sgd", **one_class_each)
    assert gap < 3 * last_gap(protocol="choco-sgd", **one_class_each, step=0.03)[1]


def test_the_cap_does_not_lower_the_step_for_a_target_above_the_level(one_class_each):
    usual = {"protocol": "dgd", "engine": "arrays", "target": 0.1, "stop_at_target": True}
    near, far = (
        netemu.run(**one_class_each | usual, iterations=cap).summary for cap in (30_000, 10**6)
    )
    assert near["verdict"] == "converged"
    assert near["iterations"] == far["iterations"]
