"""Late messages and missed turns: an agent can tell, and they do not blow a run up."""

import numpy as np
import pytest

import netemu
from tests.arrays.same import on_both

SLOW_HUB = {"kind": "slow", "nodes": [0], "factor": 10, "at": "100ms"}


def run(**settings):
    return netemu.run(engine="sim", **settings)


def delay(latency, **keys):
    return {"kind": "degrade", "latency": latency, "at": "100ms", **keys}


def shares_behind(**settings):
    """Of each agent's exchanges."""
    seen = {agent: [] for agent in range(3)}

    @netemu.protocol(tolerates_loss=True)
    async def watches(node):
        while True:
            x = await node.average(node.x0)
            seen[node.id].append(node.behind)
            yield x

    run(protocol=watches, topology="ring:3", step=0.1, iterations=400, **settings)
    return [np.mean(seen[agent][-30:]) for agent in range(3)]


def test_nobody_is_behind_for_loss_or_for_a_latency_that_the_window_covers():
    assert shares_behind(loss=0.5, latency="20ms") == [0, 0, 0]
    assert shares_behind(latency="5ms", jitter="4ms", pacing="sync") == [0, 0, 0]


def test_only_the_receiver_of_late_messages_is_behind_and_only_while_they_come():
    late = delay("30ms", links=[[0, 1]])
    assert shares_behind(latency="1ms", faults=[late]) == [0, 1, 0]
    assert shares_behind(latency="1ms", faults=[late | {"until": "200ms"}]) == [0, 0, 0]


@pytest.mark.parametrize(("factor", "share"), [(10, 1), (1.2, 0.2)])
def test_a_slow_agent_is_behind_whenever_it_has_missed_a_turn(factor, share):
    seen = []

    @netemu.protocol(tolerates_loss=True)
    async def computes(node):
        while True:
            x = await node.average(node.gradient(node.x0))
            seen.append((node.id, node.behind))
            yield x

    slow = SLOW_HUB | {"factor": factor}
    run(protocol=computes, topology="ring:3", step=0.1, iterations=1000, faults=[slow])
    own = [behind for agent, behind in seen if agent == 0]
    assert np.mean(own[-50:]) == pytest.approx(share, abs=0.03)
    assert not any(behind for agent, behind in seen if agent != 0)


@pytest.mark.parametrize(
    "links",
    [
        {"latency": "7ms", "window": "2ms"},
        {"latency": "5ms", "jitter": "3ms", "window": "6ms", "loss": 0.2, "duplicate": 0.3},
    ],
)
def test_the_same_agents_are_behind_on_arrays(links):
    stacked, _ = on_both(protocol="ass-dsgt", topology="cycle:6", step=0.02, **links)
    assert stacked.summary["messages_late"] > 100


@pytest.mark.parametrize(
    ("topology", "fault"),
    [("star:10", SLOW_HUB), ("complete:5", delay("4ms")), ("cycle:4", delay("4ms"))],
    ids=["a slow hub", "a dense graph", "a cycle"],
)
def test_momentum_does_not_blow_up_where_agents_are_behind(topology, fault):
    result = run(protocol="ass-dsgt", topology=topology, faults=[fault], step=0.2, iterations=2000)
    assert result.summary["distance"] < 0.01


@pytest.mark.parametrize(
    ("protocol", "topology", "latency"),
    [
        ("pull-sum-gt", "complete:6", "6ms"),
        pytest.param("pull-sum-gt", "complete:10", "20ms", marks=pytest.mark.slow),
        pytest.param("dsgt", "complete:10", "2ms", marks=pytest.mark.slow),
        pytest.param("push-diging", "cycle:8", "6ms", marks=pytest.mark.slow),
    ],
)
def test_a_lasting_delay_on_all_links_does_not_undo_a_default_run(protocol, topology, latency):
    summary = run(protocol=protocol, topology=topology, faults=[delay(latency)]).summary
    assert summary["distance"] < 1e-8
    assert summary["messages_late"] > 10_000
    assert summary["messages_lost"] == 0


@pytest.mark.parametrize(
    "faults",
    [[delay("6ms", at="0s")], [delay("6ms"), {"kind": "crash", "nodes": [0], "at": "50ms"}]],
    ids=["from the start", "beside a crash"],
)
def test_the_trials_leave_out_late_messages_wherever_the_run_does(faults):
    summary = run(topology="complete:5", iterations=1500, faults=faults).summary
    assert summary["distance"] < 1e-8


def test_the_trials_leave_out_none_where_the_run_does_not():
    faults = [delay("6ms", at="10ms")]
    summary = run(topology="complete:5", iterations=400, faults=faults, recovery="none").summary
    assert summary["distance"] < 0.5


@pytest.mark.parametrize(
    "fault",
    [{"latency": "9ms", "at": "1000s"}, {"duplicate": 1e-9, "at": "0s"}],
    ids=["yet to begin", "no delay"],
)
def test_a_fault_leaves_out_no_message_unless_it_delays_them(fault):
    late = {"topology": "cycle:5", "latency": "7ms", "window": "2ms", "iterations": 100}
    struck = run(**late, faults=[{"kind": "degrade", **fault}])
    np.testing.assert_allclose(struck.x, run(**late, step=struck.summary["step"]).x, atol=1e-12)


def test_such_a_run_is_repeated_to_the_bit_from_its_folder(tmp_path):
    first = run(topology="cycle:4", faults=[delay("6ms")], iterations=300, out=tmp_path / "run")
    again = netemu.run(first.folder / "scenario.toml", engine="sim")
    np.testing.assert_array_equal(again.x, first.x)


@pytest.mark.parametrize(("step", "least", "most"), [(0.1, 1, 1), ("auto", 0.02, 0.1)])
def test_late_messages_are_all_mixed_only_if_the_step_is_given(step, least, most):
    mixed = []

    @netemu.protocol(tolerates_loss=True)
    async def hears(node):
        x = node.x0
        while True:
            own = np.full(1, float(node.id))
            heard = await node.average(own)
            mixed.append(heard != own)
            x = await node.average(x - node.step(0) * node.gradient(x))
            yield x

    run(protocol=hears, topology="ring:3", step=step, faults=[delay("6ms")], iterations=800)
    assert least <= np.mean(mixed[-900:]) <= most
