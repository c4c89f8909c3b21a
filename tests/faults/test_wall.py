"""The wall clock, with real processes. No test here relies on the machine being quiet."""

import json
import os
import signal
import time

import numpy as np
import psutil
import pytest

from netemu import protocol
from netemu.runner import execute
from netemu.testing import assert_reaches_optimum, run
from netemu.testing.runs import small_scenario
from tests.faults.bench import FULL, fault, optimum_of
from tests.quadratics import Quadratics

FOUR = Quadratics(4)
SMALL = {"topology": "complete:4", "problem": FOUR.problem, "step": 0.2, "duration": "6s"}


def watched(out, watch, **settings):
    """Run on the wall clock, and call `watch` with the agents' pids at each row of metrics."""
    scenario = small_scenario(None, {"clock": "wall"} | settings)
    pids = out / "pids.json"
    return execute(scenario, out, progress=lambda *_: watch(json.loads(pids.read_text())))


def test_delays_are_slept():
    @protocol
    async def stopwatch(node):
        quickest = np.inf
        while True:
            [sent] = (await node.broadcast(time.monotonic())).values()
            quickest = min(quickest, time.monotonic() - sent)
            yield np.full(3, quickest)

    settings = {"topology": "ring:2", "protocol": stopwatch, "step": 1, "iterations": 10}
    result = run(clock="wall", latency="50ms", **settings)
    assert (result.x >= 0.05).all()
    assert (result.x < 1).all()


@pytest.mark.slow
def test_a_scheduled_crash_kills_a_process_and_a_new_one_rejoins(tmp_path):
    lives = {}

    def watch(pids):
        if pids["1"] not in lives:
            assert not any(map(psutil.pid_exists, lives))
            lives[pids["1"]] = True

    result = watched(tmp_path, watch, faults=[fault("crash", [1], "300ms", "2s")], **SMALL)
    assert len(lives) == 2
    assert_reaches_optimum(result, 1e-6, optimum=FOUR.optimum)
    assert {"crash", "restart", "epoch"} == set(result.events.event)


@pytest.mark.slow
def test_kill_9_from_outside_leaves_the_others_to_reach_their_optimum(tmp_path):
    size = 20 if FULL else 4
    quadratics, killed = Quadratics(size), []

    def watch(pids):
        if not killed:
            killed.append(pids["0"])
            os.kill(pids["0"], signal.SIGKILL)

    settings = {"duration": "280s", "target": 1e-6} if FULL else SMALL
    graph = {"topology": f"cycle:{size}", "problem": quadratics.problem}
    result = watched(tmp_path, watch, **settings | graph)
    print(result)
    assert_reaches_optimum(result, 1e-6, optimum=optimum_of(quadratics, range(1, size)))
    assert result.summary["missing"] == ["0"]
    assert "SIGKILL" in result.events.set_index("event").detail["died"]


@pytest.mark.slow
def test_a_pause_a_slow_agent_and_a_partition_heal_on_the_wall_clock():
    faults = [
        fault("pause", [1], "100ms", "1600ms"),
        fault("slow", [2], "0ms", "1s", factor=30),
        fault("partition", [0], "200ms", "1800ms"),
    ]
    result = run(clock="wall", loss=0.1, faults=faults, **SMALL)
    assert_reaches_optimum(result, 1e-6, optimum=FOUR.optimum)
    assert result.links.blocked.sum() > 0


def test_a_restart_in_the_last_moment_is_waited_for():
    crash = fault("crash", [0], "900ms", "999ms")
    result = run(clock="wall", faults=[crash], **SMALL | {"duration": "1s"})
    assert result.x[0].tolist() == [0, 0, 0]
    assert result.summary["verdict"] != "converged"


@protocol(tolerates_loss=True)
async def count(node):
    """x is the number of iterations since this process began its epoch."""
    done = 0
    while True:
        await node.average(node.gradient(node.x0))
        done += 1
        yield np.full_like(node.x0, done)


def flat(x, agent):
    return 0.0, np.zeros_like(x)


def counted(*faults, **settings):
    """A run of 100 iterations, of 11 ms each unless the host is busy."""
    usual = {"topology": "ring:4", "protocol": count, "step": 1, "iterations": 100}
    usual |= {"clock": "wall", "pacing": "async", "latency": "5ms", "faults": list(faults)}
    usual |= {"problem": flat, "parameters": 1}
    result = run(**usual | settings)
    assert result.summary["status"] == "finished"
    assert "died" not in set(result.events.event)
    return result


def test_iterations_before_a_crash_count_even_if_every_process_is_restarted():
    result = counted(fault("crash", [0, 1, 2, 3], "600ms", "700ms"))
    assert result.summary["iterations"] == 100


@pytest.mark.slow
def test_the_end_reaches_a_slow_agent_whose_only_sender_is_dead():
    result = counted(fault("crash", [1], "100ms"), fault("slow", [2], "0ms", factor=2000))
    assert result.summary["iterations"] == 100
    assert result.summary["missing"] == ["1"]
    assert result.x[2, 0] < 50


@pytest.mark.slow
@pytest.mark.parametrize("restart", ["900ms", "1050ms", "1090ms", "1120ms", "1200ms"])
def test_a_restart_near_the_end_of_a_counted_run_does_not_prolong_it(restart):
    result = counted(fault("crash", [1], "50ms", restart))
    assert result.summary["iterations"] == 100
    assert not result.x[1, 0] > 50  # NaN if the run was over first


@pytest.mark.slow
def test_a_restart_long_after_the_end_is_not_waited_for():
    result = counted(fault("crash", [1], "50ms", "1h"))
    assert result.summary["missing"] == ["1"]


@pytest.mark.parametrize("kind", [pytest.param("pause", marks=pytest.mark.slow), "crash"])
def test_a_counted_run_fails_when_nobody_is_left_to_count(tmp_path, kind):
    killed = []

    def watch(pids):
        if not killed:
            killed.extend([pids["1"], pids["2"]])
            for pid in killed:
                os.kill(pid, signal.SIGKILL)

    settings = {"topology": "complete:3", "pacing": "async", "iterations": 10**6, "step": 0.01}
    result = watched(tmp_path, watch, faults=[fault(kind, [0], "200ms")], **settings)
    assert result.summary["status"] == "failed"
    assert "no agent is left to do the iterations" in result.summary["reason"]
