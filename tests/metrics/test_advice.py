"""Advice names a cause only where the run shows it."""

from itertools import count

import numpy as np
import pytest

import netemu
from tests.faults.bench import fault
from tests.metrics.test_judging import X, Y, fit


def judged(*data, **settings):
    summary = fit(*data, **settings).summary
    return summary["verdict"], summary["advice"] or ""


@netemu.protocol(matrix="W", tolerates_loss=True)
async def local(node):
    x = node.x0
    for k in count():
        x = x - node.step(k) * node.gradient(x)
        if k % 5 == 4:
            x = await node.average(x)
        yield x


@pytest.mark.parametrize("timeout", ["never", "1h"])
def test_survivors_that_count_a_dead_agent_have_stalled_on_the_timeout(timeout):
    verdict, advice = judged(faults=[fault("crash", [1], "5ms")], timeout=timeout)
    assert verdict == "stalled"
    assert "agents.timeout" in advice


def test_a_network_that_heals_after_flapping_is_improving():
    flaps = [fault("crash", [1], f"{at}ms", f"{at + 30}ms") for at in range(10, 850, 70)]
    assert judged(faults=flaps, step=0.02, iterations=None, duration="1s")[0] == "improving"


def test_no_iteration_is_blamed_on_the_duration():
    verdict, advice = judged(iterations=None, duration="10ms", latency="50ms")
    assert verdict == "stalled"
    assert "longer duration" in advice


@pytest.mark.parametrize("batch", [4, "full"])
def test_a_slow_run_on_uneven_columns_is_told_to_standardize(batch):
    verdict, advice = judged(X * [100, 1, 1], Y, batch=batch, step=3e-5, iterations=600)
    assert verdict == "improving"
    assert "standardize" in advice


def test_late_messages_are_named():
    slow_link = {"kind": "degrade", "links": [[0, 1]], "latency": "300ms", "at": "10ms"}
    _, advice = judged(faults=[slow_link], iterations=600, timeout="1s")
    assert "came late" in advice
    assert "agents.window" in advice


def test_they_are_named_at_a_noise_floor_too():
    slow_link = {"kind": "degrade", "links": [[0, 1]], "latency": "3ms"}
    verdict, advice = judged(faults=[slow_link], batch=4, step=0.05, iterations=1000)
    assert verdict == "settled"
    assert "agents.window" in advice


def test_a_crawl_is_blamed_on_the_step():
    verdict, advice = judged(step=3e-5)
    assert verdict == "improving"
    assert "--step well above 3e-05" in advice


@pytest.mark.parametrize("iterations", [298, 299, 300])
def test_local_steps_do_not_hide_a_fall(iterations):
    labels = Y + 30 * np.random.default_rng(0).normal(size=len(Y))
    assert judged(X, labels, protocol=local, step=0.005, iterations=iterations)[0] == "improving"


def test_the_swings_of_local_steps_are_not_blamed_on_the_step():
    verdict, advice = judged(protocol=local, step=0.1, iterations=603)
    assert verdict == "stalled"
    assert "step" not in advice


def test_a_fall_that_dies_out_above_zero_is_a_bias():
    def slope(x, agent):
        centre = 41 if agent < 2 else -39
        return (x - centre) @ (x - centre) / 2, x - centre

    def ending(iterations):
        problem = {"kind": slope, "parameters": 1, "convex": True}
        settings = {"protocol": "dgd", "topology": "cycle:4", "step": 0.02, "engine": "sim"}
        return netemu.run(problem=problem, iterations=iterations, **settings).summary

    assert ending(100)["verdict"] == "improving"
    late = ending(300)
    assert late["verdict"] == "stalled"
    assert "dgd is biased" in late["advice"]


@pytest.mark.parametrize("target", [None, 1e-9])
def test_a_run_that_ends_during_a_partition_has_yet_to_heal(target):
    split = fault("partition", [0, 1], "5ms", "9s")
    verdict, advice = judged(faults=[split], step=0.02, target=target)
    assert verdict == "improving"
    assert "during a fault" in advice


@pytest.mark.parametrize("noise", [{}, {"noise": 1e-6}])
def test_slight_noise_does_not_hide_a_cycle_of_two(noise):
    labels = np.where(np.median(Y) < Y, 1.0, -1.0)
    settings = {"problem": "logistic", "protocol": "extra", "l2": 0.1, "step": 5}
    verdict, advice = judged(X, labels, **settings, **noise)
    assert verdict == "stalled"
    assert "too large" in advice
