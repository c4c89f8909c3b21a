"""A run is as long as was asked, whatever its pacing and its protocol."""

from itertools import count

import numpy as np
import pytest

import netemu
from netemu.testing import assert_same_bits, run
from tests.faults.bench import fault


@netemu.protocol(tolerates_loss=True, matrix="W")
async def on_a_coin(node, chance=0.2):
    x = node.x0
    for k in count():
        x = x - node.step(k) * node.gradient(x)
        if node.shared_rng.random() < chance:
            x = await node.average(x)
        yield x


@netemu.protocol(tolerates_loss=True)
async def wary_of_echoes(node):
    x = node.x0
    for k in count():
        for _ in range(3):
            heard = await node.broadcast((node.id, x))
        assert all(sender == said for sender, (said, _) in heard.items())
        x = np.mean([x, *(other for _, other in heard.values())], axis=0)
        x = x - node.step(k) * node.gradient(x)
        yield x


def test_a_sync_run_with_retransmissions_ends_at_its_duration():
    links = {"latency": "20ms", "loss": 0.2, "recovery": "retransmit"}
    usual = {"protocol": "frsd", "topology": "cycle:6", "step": 0.01, "links": links}
    timed = run(duration="10s", **usual).summary
    assert timed["emulated_seconds"] == 10
    counted = run(iterations=timed["iterations"], **usual).summary
    assert counted["emulated_seconds"] == pytest.approx(10, rel=0.03)


@pytest.mark.parametrize("clock", ["virtual", "wall"])
def test_a_sync_run_with_a_slow_agent_ends_at_its_duration(clock):
    slow = fault("slow", [0], factor=10)
    result = run(pacing="sync", faults=[slow], duration="500ms", step=0.1, clock=clock)
    assert result.summary["emulated_seconds"] == pytest.approx(0.5, abs=0.02 * (clock == "wall"))
    assert result.summary["iterations"] <= 60
    assert result.metrics.time.is_monotonic_increasing


def test_a_duration_that_could_never_pass_is_refused():
    with pytest.raises(netemu.InputError, match="take no emulated time"):
        run(protocol="gossip", pacing="sync", duration="1s")


@pytest.mark.parametrize("seed", range(4))
def test_a_protocol_that_exchanges_on_a_coin_does_its_iterations(seed):
    result = run(protocol=on_a_coin, step=0.01, loss=0.1, latency="5ms", iterations=300, seed=seed)
    assert result.summary["iterations"] == result.agents.iterations.max() == 300


def test_a_protocol_that_a_dry_run_cannot_fool_does_its_iterations():
    result = run(protocol=wary_of_echoes, step=0.01, loss=0.1, latency="5ms", iterations=200)
    assert result.agents.iterations.tolist() == [200] * 5


def test_what_a_protocol_raises_in_the_dry_run_is_reported():
    async def mistaken(node):
        yield await node.average(node.x0[99])

    with pytest.raises(netemu.InputError, match=r"IndexError.*test_length.py, line \d+") as caught:
        run(protocol=mistaken, step=0.1)
    assert isinstance(caught.value.__cause__, IndexError)


def test_a_protocol_that_never_yields_is_refused():
    async def endless(node):
        while True:
            await node.average(node.x0, channel="x")
        yield

    with pytest.raises(netemu.InputError, match="does it ever yield"):
        run(protocol=endless, step=0.1, topology="ring:2")


@pytest.mark.parametrize(
    "faults",
    [
        [fault("slow", [0, 1, 2, 3, 4], factor=3)],
        [fault("slow", [0, 1, 2], factor=50)],
        [fault("crash", [0, 1, 2, 3, 4], "20ms", "60ms")],
        [fault("pause", [0, 1, 2, 3, 4], "20ms", "200ms"), fault("crash", [1], "30ms")],
    ],
)
def test_the_fastest_agent_does_what_was_asked(faults):
    result = run(faults=faults, iterations=100, step=0.05)
    assert result.summary["iterations"] == result.agents.iterations.max() == 100


def test_a_run_ends_when_no_agent_is_left():
    summary = run(faults=[fault("crash", [0, 1, 2, 3, 4], "20ms")], step=0.05).summary
    assert (summary["status"], len(summary["missing"])) == ("finished", 5)


def test_every_engine_ends_at_the_same_point():
    faults = [fault("slow", [0], factor=7), fault("crash", [2], "10ms", "40ms")]
    usual = {"protocol": on_a_coin, "step": 0.01, "loss": 0.2, "faults": faults, "iterations": 200}
    assert_same_bits(run(**usual), run(**usual, engine="processes"))


def test_on_the_wall_clock_a_costly_gradient_does_not_shorten_the_run():
    def costly(x, agent):
        import time

        time.sleep(0.015)
        return x @ x / 2, x.copy()

    problem = {"kind": costly, "parameters": 2}
    result = run(problem=problem, topology="ring:3", clock="wall", step=0.1, iterations=40)
    assert result.summary["iterations"] == 40


@netemu.protocol(tolerates_loss=True, matrix="W")
async def local_steps(node, every=50, warm=0):
    x = node.x0
    for k in count(1):
        x = x - node.step(k) * node.gradient(x)
        if k % every == 0 or k <= warm:
            x = await node.average(x)
        yield x


@pytest.mark.parametrize("pacing", ["sync", "async"])
def test_local_steps_are_sampled_and_ended_one_by_one(pacing):
    usual = {"protocol": local_steps, "step": 0.01, "pacing": pacing}
    result = run(duration="120ms", target=1e-9, **usual)
    assert abs(result.summary["iterations"] - 120) <= 1
    assert (result.metrics.iteration - 1000 * result.metrics.time).abs().max() < 1.1
    counted = run(iterations=120, **usual).summary
    assert counted["emulated_seconds"] == pytest.approx(0.12, abs=0.0011)


def test_a_protocol_that_slows_its_exchanges_takes_nobody_for_dead():
    usual = {"topology": "cycle:6", "step": 0.01, "loss": 0.3, "iterations": 3000}
    assert run(protocol={"name": local_steps, "warm": 10}, **usual).summary["epochs"] == 1


@pytest.mark.parametrize("pacing", ["sync", "async"])
def test_a_slow_gradient_ends_with_its_fault(pacing):
    slow = fault("slow", [0], "10ms", "50ms", factor=10_000)
    assert (
        run(faults=[slow], pacing=pacing, duration="300ms", step=0.05).summary["iterations"] > 250
    )


def test_iterations_that_stop_taking_time_fail_a_timed_run():
    async def quits(node):
        for _ in range(10):
            yield await node.average(node.gradient(node.x0))
        while True:
            yield node.x0

    assert "take no time" in run(protocol=quits, step=0.1, duration="1s").summary["reason"]


def test_the_dry_run_is_over_before_the_run_begins():
    events = []

    async def tidy(node):
        events.append("begun")
        try:
            while True:
                yield await node.average(node.x0)
        finally:
            events.append("ended")

    run(protocol=tidy, step=0.1, topology="ring:2", iterations=3)
    assert events == ["begun", "ended", "begun", "begun", "ended", "ended"]
