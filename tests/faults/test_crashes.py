"""Timeouts and epochs, on agents driven by hand."""

import numpy as np
import pytest

from netemu import protocol
from netemu.errors import ProtocolError
from netemu.protocols import PROTOCOLS
from netemu.testing import assert_reaches_optimum, run
from tests.faults.bench import TIMEOUT, TRIANGLE, Bench, both_ways

COMPLETE = both_ways(TRIANGLE)


def rounds_to_give_up(bench):
    """Silence agent 2 until agent 0 works without it, and then let it be heard again."""
    began = bench.now
    while 2 in bench.members(0):
        bench.run(1, without=[(2, 0), (2, 1)])
    rounds = bench.now - began
    assert bench.run(20).members(0) == (0, 1, 2)
    return rounds


def test_a_silence_that_loss_can_explain_changes_nothing():
    bench = Bench(COMPLETE).run(20)
    for _ in range(10):
        bench.run(TIMEOUT, without=[(2, 0)]).run(1)
    assert len(bench.epochs[0]) == 1


def test_a_silent_sender_leaves_and_rejoins_and_its_timeout_doubles():
    bench = Bench(COMPLETE).run(20)
    for timeout in (TIMEOUT, 2 * TIMEOUT, 4 * TIMEOUT):
        assert timeout < rounds_to_give_up(bench) <= timeout + 6


def test_a_link_that_has_shown_a_long_silence_is_allowed_a_longer_one():
    bench = Bench(COMPLETE).run(20)
    for silence in (TIMEOUT - 2, 2 * TIMEOUT, 6 * TIMEOUT):
        bench.run(silence, without=[(2, 0)]).run(5)
    assert len(bench.epochs[0]) == 1


def test_an_agent_blames_nobody_for_its_own_pause():
    bench = Bench(COMPLETE).run(20).run(1, without=COMPLETE)
    bench.now += 1000
    assert len(bench.run(20).epochs[0]) == 1


def test_a_changed_row_is_flooded():
    bench = Bench([*TRIANGLE, (1, 0)]).run(20).run(20, without=[(1, 0)])
    assert len(bench.epochs[2][-1][1].map.senders) == 3 + len(TRIANGLE)
    assert len({bench.epochs[agent][-1][1].name for agent in range(3)}) == 1


def test_the_survivors_reach_their_own_optimum():
    bench = Bench(COMPLETE).run(50)
    bench.crash(2)
    assert bench.run(400).error([0, 1]) < 1e-12


@pytest.mark.parametrize("down", [0, 2, TIMEOUT, 50])
def test_a_restart_begins_an_epoch_however_quick_it_is(down):
    bench = Bench(TRIANGLE).run(100)
    first = bench.epochs[0][-1][1].name
    bench.crash(2)
    bench.run(down).start(2)
    assert bench.run(500).error([0, 1, 2]) < 1e-12
    assert bench.epochs[0][-1][1].name != first


def test_each_strongly_connected_part_works_alone():
    bench = Bench([*both_ways([(0, 1), (2, 3)]), (1, 2), (3, 0)]).run(50)
    bench.run(400, without=[(3, 0)])
    assert [bench.members(agent) for agent in range(4)] == [(0, 1), (0, 1), (2, 3), (2, 3)]
    assert max(bench.error([0, 1]), bench.error([2, 3])) < 1e-12


def test_a_new_epoch_starts_from_the_current_x_with_fresh_sums_and_weights():
    starts = []

    @protocol(tolerates_loss=True)
    async def counting(node):
        x = node.x0
        first = await node.conserve(np.ones(1))
        starts.append((node.id, x[0], node.row, first.item()))
        while True:
            x = x + 1
            yield x
            await node.conserve(np.ones(1))

    bench = Bench(COMPLETE, counting).run(100)
    bench.crash(2)
    bench.run(30)
    _, x, row, first = [start for start in starts if start[0] == 0][-1]
    assert x > 80
    assert row == {0: 0.5, 1: 0.5}
    assert 0.5 <= first <= 1


def test_the_sums_of_another_epoch_are_ignored():
    bench = Bench(COMPLETE).run(30)
    old = bench.sent[1][-1]
    bench.crash(2)
    bench.run(50).agents[0].receive(1, bench.terms, 10**9, old)
    assert bench.run(400).error([0, 1]) < 1e-12


def test_a_protocol_that_cannot_run_on_the_new_map_fails_saying_why():
    bench = Bench(COMPLETE, PROTOCOLS["ass-dsgt"]).run(50)
    with pytest.raises(ProtocolError, match="two-way graph"):
        bench.run(200, without=[(0, 1), (1, 2)])  # so agent 1 has no link that goes both ways


@pytest.mark.parametrize("name", ["ass-dsgt", "admm-tracking"])
def test_a_two_way_protocol_does_without_a_link_that_has_become_one_way(name):
    cut = {"kind": "cut", "links": [[0, 1]], "at": "5ms"}
    settings = {"protocol": name, "topology": "complete:3", "step": 0.2, "iterations": 800}
    assert_reaches_optimum(run(**settings, faults=[cut]))


def test_a_passing_map_that_the_protocol_cannot_use_is_waited_out():
    bench = Bench(COMPLETE, PROTOCOLS["ass-dsgt"]).run(50)
    bench.run(2 * TIMEOUT, without=[(0, 1), (1, 2)])
    assert bench.run(600, without=[(0, 1), (1, 0)]).error([0, 1, 2]) < 1e-10


@pytest.mark.parametrize("seed", range(3))
def test_news_of_a_crash_soon_gets_through_the_loss_that_a_fault_adds(seed):
    lossy = {"kind": "degrade", "loss": 0.9, "at": "10ms"}
    crash = {"kind": "crash", "nodes": [3], "at": "30ms"}
    events = run(
        topology="cycle:8", faults=[lossy, crash], step=0.01, iterations=1200, seed=seed
    ).events
    changes = events[events.event == "epoch"].iloc[1:]
    healed = changes[changes.detail.str.startswith("a map of 7")]
    assert sum(len(agents.split(",")) for agents in healed.agents) == 7
    assert healed.time.max() - changes.time.min() < 0.35
