"""A run with faults is judged against the network that it ends on."""

import numpy as np
import pytest

from netemu.driver.reports import Sample
from netemu.recording.curve import Curve
from netemu.testing import run
from tests.faults.bench import fault, plan_of


def lopsided(x, agent):
    """Agent 0 has by far the largest loss, and an optimum far from the others'."""
    centre, floor = (9, 500) if agent == 0 else (-2, 0)
    return floor + (x - centre) @ (x - centre) / 2, x - centre


def judged(*faults, **settings):
    problem = {"kind": lopsided, "parameters": 1, "convex": True}
    usual = {"topology": "complete:5", "problem": problem, "protocol": "dsgt", "iterations": 600}
    summary = run(faults=list(faults), **usual | settings).summary
    return summary["status"], summary["verdict"]


def test_a_survivor_with_a_large_loss_has_not_diverged():
    assert judged(fault("crash", [1, 2, 3, 4], "50ms")) == ("finished", "converged")


def test_agents_that_rejoin_at_the_last_moment_have_not_diverged():
    def far_apart(x, agent):
        centre = 8 if agent == 0 else -2
        return (x - centre) @ (x - centre) / 2, x - centre

    problem = {"kind": far_apart, "parameters": 1, "convex": True}
    crash = fault("crash", [1, 2, 3, 4], "50ms", "599ms")
    ending = judged(crash, problem=problem, iterations=None, duration="600ms")
    assert ending == ("finished", "improving")


def test_a_run_that_blows_up_has_diverged_whenever_its_last_fault_came():
    late = fault("slow", [1], "599ms", factor=2)
    assert judged(late, step=2.1) == ("diverged", "stalled")


def test_slow_progress_since_a_late_fault_is_improving():
    assert judged(fault("crash", [0], "480ms"), step=0.001) == ("finished", "improving")


def test_a_floor_reached_since_a_fault_is_a_stall():
    split = fault("partition", [0], "10ms", "440ms")
    biased = {"protocol": "dgd", "step": 0.5, "topology": "cycle:5"}
    assert judged(split, **biased) == ("finished", "stalled")


@pytest.mark.parametrize("for_good", [True, False])
def test_the_last_sample_of_a_killed_process_does_not_revive_it(for_good):
    curve = Curve(plan_of(topology="ring:2", clock="wall"), lambda row: None)

    def sample(agent, mark, born=0):
        curve.add(Sample(agent, born, mark, 0, mark, 0, 0, 0, 0, np.ones(3).tobytes()))

    sample(0, 0), sample(1, 0)
    curve.lose(1, for_good=for_good)
    sample(1, 1), sample(0, 1), sample(0, 2)
    assert len(curve.rows) == 3
    assert np.isnan(curve.last.x[1]).all()
    sample(1, 3, born=10**10), sample(0, 3)
    assert curve.last.parts == [[0, 1]]
    assert curve.last.x[1].tolist() == [1, 1, 1]
