"""How agents find their rows and the map."""

import numpy as np
import pytest

from netemu.agent import Pacing, known_map
from netemu.testing import assert_reaches_optimum, run
from netemu.weights import Map
from tests.faults.bench import HELLO, START, TRIANGLE, Bench, fault, plan_of

RING = [(i, (i + 1) % 6) for i in range(6)]


def test_the_map_closes_along_one_way_links_with_no_count_of_agents():
    edges = [*RING, (0, 3)]
    bench = Bench(edges).run(START + 1)
    for agent in range(6):
        [(_, epoch)] = bench.epochs[agent]
        found = set(zip(epoch.map.senders.tolist(), epoch.map.receivers.tolist(), strict=True))
        assert found == {*edges, *((i, i) for i in range(6))}


def test_a_row_is_the_senders_heard_while_listening():
    bench = Bench([*TRIANGLE, (1, 0)]).run(HELLO - 1, without=[(1, 0)]).run(START)
    [(_, epoch)] = bench.epochs[0]
    assert epoch.map.senders[epoch.map.row(0)].tolist() == [0, 1, 2]


@pytest.mark.parametrize(("loss", "burst", "again"), [(0.1, None, 0.1), (0.3, 10, 0.9)])
def test_agents_listen_long_enough_to_miss_a_link_by_a_negligible_chance(loss, burst, again):
    discovery = plan_of(protocol="dsgt", loss=loss, burst=burst).bundles[0].setup.discovery
    assert 1e-15 < again ** (discovery.hello / discovery.period) < 1e-12


@pytest.mark.slow
def test_listening_outlasts_a_heavy_tail_of_delays():
    links = {"jitter": "50us", "distribution": "pareto"}
    few = {"protocol": "dsgt", "pacing": "async", "iterations": 2, "step": 0.1}
    for seed in range(4):
        summary = run(topology="complete:40", links=links, seed=seed, **few).summary
        assert summary["status"] == "finished", summary["reason"]


@pytest.mark.parametrize(("timeout", "pages"), [(8, [7, 11]), (16, [7, 11, 15, 19])])
def test_a_new_row_is_repeated_twice_and_then_with_the_map_for_a_links_timeout(timeout, pages):
    rows = Bench(TRIANGLE, start=0, timeout=timeout).run(30).rows_sent(0)
    sent = [now for now, agents in enumerate(rows) if 0 in agents]
    assert sent == [HELLO, HELLO + 1, HELLO + 2, *pages]
    assert all(rows[now] == {0, 1, 2} for now in pages)


def test_every_32nd_frame_carries_the_whole_map_for_ever():
    rows = Bench(TRIANGLE).run(3300).rows_sent(0)[100:]
    carrying = [now for now, agents in enumerate(rows) if agents]
    assert len(carrying) == 100
    assert set(np.diff(carrying)) == {32}
    assert all(rows[now] == {0, 1, 2} for now in carrying)


def test_no_row_is_repeated_where_nothing_is_lost():
    rows = Bench(TRIANGLE, pacing=Pacing.SYNC).run(200).rows_sent(0)
    assert [agents for agents in rows if agents] == [{0}, {2}, {1}]


def test_the_whole_map_rescues_an_agent_that_missed_every_repeat():
    bench = Bench(RING, timeout=100).run(HELLO).run(20, without=[(0, 1)])
    assert not bench.epochs[1]
    assert bench.run(40).members(1) == tuple(range(6))


def test_a_map_already_held_is_not_decoded(monkeypatch):
    bench = Bench(TRIANGLE).run(64)
    decoded = []
    monkeypatch.setattr(known_map, "unpack_records", lambda rows: decoded.append(rows) or {})
    assert {0, 1, 2} in bench.run(64).rows_sent(0)[64:]
    assert not decoded


def test_a_map_of_many_packets_still_gets_through():
    result = run(
        topology="cycle:20", protocol="ss-dsgt", loss=0.3, mtu=40, step=0.01, iterations=50
    )
    assert result.summary["iterations"] >= 40


@pytest.mark.slow
def test_a_restarted_agent_gets_a_map_of_many_packets():
    crash = fault("crash", [3], "10ms", "20ms")
    settings = {"loss": 0.3, "mtu": 80, "step": 0.05, "iterations": 2000}
    assert_reaches_optimum(run(topology="exponential:16", faults=[crash], **settings))


def test_each_agent_starts_when_its_own_map_closes():
    bench = Bench([*RING, *((i, 0) for i in range(1, 5))], start=0).run(START)
    furthest_upstream = [1, 2, 3, 4, 5, 5]
    assert [bench.epochs[a][0][0] - HELLO for a in range(6)] == furthest_upstream


def test_column_sums_stop_being_computed_once_they_have_converged(monkeypatch):
    found = plan_of().graph.map
    products, times_a = [], Map.times_a
    monkeypatch.setattr(Map, "times_a", lambda *args: products.append(1) or times_a(*args))
    dense = np.linalg.matrix_power(found.dense(found.a), 4096)
    assert found.column_sums(2).at(10**9) == pytest.approx(dense[:, 2].sum(), rel=1e-11)
    assert len(products) < 500


def test_faults_and_the_stop_count_from_the_one_start_in_every_bundle():
    settings = {"protocol": "dsgt", "latency": "9ms", "loss": 0.2, "duration": "1s"}
    settings["faults"] = [fault("crash", [0], "500ms")]
    [start] = {bundle.setup.discovery.start / 1e9 for bundle in plan_of(**settings).bundles}
    sent = run(trace=True, step=0.1, **settings).trace.groupby("sender").sent.max()
    assert start > 0.1
    assert sent["0"] == pytest.approx(0.5, abs=0.011)
    assert sent["1"] == pytest.approx(1, abs=0.011)


@pytest.mark.parametrize(
    ("settings", "floods"),
    [
        ({"protocol": "dgd", "topology": "ring:4"}, False),
        ({"protocol": "dsgt", "topology": "star:4", "loss": 0.1}, False),
        ({"protocol": "dsgt", "topology": "cycle:5+2"}, True),
        ({"protocol": "dgd", "clock": "wall"}, True),
        ({"protocol": "dgd", "faults": [fault("slow", [0], factor=2)]}, True),
    ],
)
def test_who_skips_the_flood(settings, floods):
    assert (plan_of(**settings).bundles[0].setup.discovery.depth == "map") == floods


def test_discovery_is_reported_apart_from_the_iterations():
    result = run(topology="ring:4", protocol="dsgt", latency="9ms", loss=0.2, iterations=100)
    summary, discovery = result.summary, result.summary["discovery"]
    assert discovery["messages"] == 4 * round(discovery["seconds"] / 0.01) > 0
    assert summary["messages_sent"] - discovery["messages"] == 4 * 100
    assert summary["emulated_seconds"] == pytest.approx(1)
    assert result.metrics.loc[0, ["time", "bytes"]].tolist() == [0, 0]
