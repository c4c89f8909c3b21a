"""Rows hold still under steady change, and follow a quiet network as quickly as ever."""

import networkx as nx
import pytest

import netemu
from netemu.network.trace import Replay
from netemu.testing import assert_reaches_optimum, run
from tests.faults.bench import FULL, fault, plan_of
from tests.moving.networks import RADIOS, epoch_times, ferry

SMALL_FERRY = ferry(team=2, stay=15, travel=15) | {"protocol": "dsgt", "step": 0.2}


def test_a_ferry_stops_beginning_epochs_and_the_teams_reach_the_optimum():
    result = run(**SMALL_FERRY, loss=0.1, iterations=3800)
    assert epoch_times(result).max() < 0.6
    assert_reaches_optimum(result, 1e-6)


def test_an_agent_that_dies_on_a_moving_network_leaves_the_map():
    crash = fault("crash", [1], "500ms")
    result = run(**SMALL_FERRY, faults=[crash], iterations=3500)
    assert result.summary["missing"] == ["1"]
    assert 0.5 < epoch_times(result).max() < 1
    assert_reaches_optimum(result, 1e-6)


def test_after_a_calm_a_lone_crash_heals_as_on_a_quiet_network():
    def healing(crash_at, flaps):
        cuts = [fault("cut", [[3, 0]], f"{60 * k}ms", f"{60 * k + 40}ms") for k in range(flaps)]
        crash = fault("crash", [3], f"{crash_at}ms")
        settings = {"topology": "complete:4", "protocol": "dsgt", "step": 0.1}
        result = run(**settings, faults=[*cuts, crash], duration=f"{crash_at + 400}ms")
        return 1000 * epoch_times(result).max() - crash_at

    assert healing(500, flaps=8) > 100
    assert healing(1000, flaps=8) <= healing(1000, flaps=0) < 17


def test_after_brief_cuts_of_many_links_the_hold_goes_by_their_length_and_not_the_runs():
    links = [[0, 1], [1, 2], [2, 3], [3, 0], [1, 0], [2, 1], [3, 2], [0, 3]]
    cuts = [
        fault("cut", [link], f"{200 * k + 10}ms", f"{200 * k + 40}ms")
        for k, link in enumerate(links)
    ]
    settings = {"topology": "complete:4", "protocol": "dsgt", "step": 0.1}
    result = run(**settings, faults=[*cuts, fault("crash", [3], "1600ms")], duration="1800ms")
    assert result.events.detail.iloc[-1].startswith("a map of 3")


def test_the_automatic_step_suits_a_ferry_and_churn_with_no_trial_for_each_change():
    churn = {"topology": "complete:4", "churn": {"stay": "30ms", "away": "10ms"}}
    for network in ferry(team=2, stay=10, travel=10), churn:
        plan = plan_of(**network, protocol="dsgt", step="auto", iterations=300)
        assert list(plan.steps.foreseen.values()) == [plan.steps.base]
        result = run(**network, protocol="dsgt", step=plan.steps.base, iterations=1200)
        assert result.summary["distance"] < 1e-3


def test_a_given_timeout_is_never_held():
    result = run(**SMALL_FERRY, timeout="10ms", iterations=900)
    assert epoch_times(result).max() > 0.85


def test_no_time_that_an_agent_is_given_tells_of_the_trace():
    def told(**settings):
        bundles = plan_of(loss=0.1, bandwidth="1Mbit/s", **settings).bundles
        terms = {link.terms for bundle in bundles for link in bundle.links}
        return terms, {(one.setup.discovery, one.timing.window) for one in bundles}

    assert told(**ferry(team=4)) == told(topology="waypoint:9:0.3")


def test_moving_radios_give_the_same_bits_on_processes():
    settings = {"topology": "waypoint:4:0.3", "loss": 0.1, "step": 0.1, "iterations": 300}
    settings |= {"downlink": "2Mbit/s", "uplink": "1Mbit/s", "compute_spread": 2, "medium": "radio"}
    assert run(**settings, engine="processes").x.tobytes() == run(**settings).x.tobytes()


def test_the_radios_are_hardly_ever_connected_and_some_links_are_one_way():
    links = [(b.setup.id, link) for b in plan_of(**RADIOS).bundles for link in b.links]
    replays = {(link.sender, me): Replay(link.trace, link.model, ()) for me, link in links}
    for replay in replays.values():
        replay.begin(0)
    connected = one_way = 0
    for time in range(0, 20 * 10**9, 10**8):
        graph = nx.empty_graph(12, nx.DiGraph)
        graph.add_edges_from(edge for edge, replay in replays.items() if replay.at(time))
        connected += nx.is_strongly_connected(graph)
        one_way += any(not graph.has_edge(j, i) for i, j in graph.edges)
    assert connected <= 2
    assert one_way > 150


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(5 if FULL else 1))
@pytest.mark.parametrize("protocol", ["pull-sum-gt", "dsgt", "push-pull"])
def test_radios_that_are_hardly_ever_connected_reach_the_optimum(protocol, seed):
    goal = {"iterations": 40_000, "target": 1e-6, "stop_at_target": True}
    result = netemu.run(**RADIOS, **goal, protocol=protocol, seed=seed, engine="sim")
    print(protocol, seed, result.summary["step"], result.summary["iterations"])
    assert result.summary["distance"] <= 1e-6


@pytest.mark.slow
@pytest.mark.parametrize("protocol", ["pull-sum-gt", "dsgt", "push-pull"] if FULL else ["dsgt"])
def test_a_ferry_between_two_teams_reaches_the_optimum(protocol):
    goal = {"iterations": 200_000, "target": 1e-6, "stop_at_target": True}
    network = ferry() if FULL else ferry(team=3, stay=30, travel=30)
    result = netemu.run(**network, **goal, loss=0.1, protocol=protocol, engine="sim")
    print(protocol, result.summary["step"], result.summary["iterations"])
    assert result.summary["distance"] <= 1e-6


@pytest.mark.slow
def test_the_survivors_among_moving_radios_reach_their_own_optimum():
    crash = fault("crash", [5], "2s")
    result = netemu.run(**RADIOS, faults=[crash], iterations=14_000, engine="sim")
    print(epoch_times(result).max(), result.summary["distance"])
    assert result.summary["missing"] == ["5"]
    assert result.summary["distance"] <= 1e-6
