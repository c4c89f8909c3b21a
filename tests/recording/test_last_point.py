"""However a run is stopped, it keeps the latest that each agent has reported."""

import numpy as np
import pytest

from netemu.driver.reports import Ended, Sample
from netemu.driver.timing import LAST
from netemu.prepare import make_plan
from netemu.recording.recorder import Recorder
from netemu.scenario.load import load_scenario


class Script:
    """Two agents whose reports are written by hand. An agent's x is its iterations over 1024."""

    def __init__(self, **settings):
        usual = {"topology": "ring:2", "step": 0.1, "iterations": 1000}
        self.plan = make_plan(load_scenario(None, usual | settings))
        self.recorder = Recorder(self.plan, None, None, 0.0)
        self.observer = self.recorder.observer
        self.observer.began({})

    def sample(self, agent, mark, done=None, born=0):
        done = mark if done is None else done
        x = np.full(self.plan.problem.dimension, done / 1024).tobytes()
        time = self.plan.timing.start + 1000 * done
        self.observer.hear(Sample(agent, born, mark, time, done, done, done, 3, 50 + done, x))

    def end(self, agent, how, done, born=0):
        self.sample(agent, LAST, done, born)
        self.observer.hear(Ended(agent, how))

    def outcome(self):
        result = self.recorder.finish()
        assert result.summary["iterations"] == result.agents["iterations"].max()
        return (
            result.summary["status"],
            list(1024 * result.x[:, 0]),
            list(result.agents["iterations"]),
        )


def test_an_interrupt_during_discovery_keeps_the_start_and_what_was_sent():
    run = Script()
    run.observer.interrupt()
    run.end(0, "stopped", 0), run.end(1, "stopped", 0)
    assert run.outcome() == ("interrupted", [0, 0], [0, 0])
    assert run.observer.curve.discovery.messages == 6


def test_an_interrupt_as_the_first_agent_begins():
    run = Script()
    run.sample(0, 0), run.sample(0, 1)
    run.observer.interrupt()
    run.end(0, "stopped", 1), run.end(1, "stopped", 0)
    assert run.outcome() == ("interrupted", [1, 0], [1, 0])


@pytest.mark.parametrize("how", ["stopped", "finished"])
def test_an_agent_that_sends_no_last_sample_keeps_its_latest(how):
    run = Script()
    run.sample(0, 0), run.sample(1, 0), run.sample(1, 1), run.sample(1, 2)
    run.observer.interrupt()
    run.end(0, how, 3)
    assert run.outcome() == ("interrupted", [3, 2], [3, 2])


def test_with_no_last_sample_at_all_the_latest_are_kept():
    run = Script()
    run.sample(0, 0), run.sample(1, 0), run.sample(1, 1)
    run.observer.interrupt()
    assert run.outcome() == ("interrupted", [0, 1], [0, 1])


def test_a_killed_agent_keeps_its_counts_but_not_its_x():
    run = Script(clock="wall", loss=0.1)
    run.sample(0, 0), run.sample(1, 0), run.sample(1, 1), run.sample(1, 2)
    run.observer.lost(1, "SIGKILL")
    run.end(0, "finished", 9)
    status, x, iterations = run.outcome()
    assert (status, iterations) == ("finished", [9, 2])
    np.testing.assert_array_equal(x, [9, np.nan])


def test_a_restarted_agent_adds_up_its_lives():
    run = Script(clock="wall", loss=0.1)
    run.sample(0, 0), run.sample(1, 0), run.sample(1, 1), run.sample(1, 2)
    run.observer.lost(1, "SIGKILL", scheduled=True)
    run.observer.interrupt()
    run.end(0, "stopped", 9), run.end(1, "stopped", 4, born=10**10)
    assert run.outcome() == ("interrupted", [9, 4], [9, 6])
