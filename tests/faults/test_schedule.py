"""The fault schedule in whole runs: where they end, and what they report."""

import numpy as np
import pytest

import netemu
from netemu.report.series import fault_spans
from netemu.testing import assert_reaches_optimum, assert_same_bits, run
from tests.faults.bench import fault, optimum_of
from tests.quadratics import Quadratics

FIVE = Quadratics(5)
EVERYONE = list(range(5))


def faulty(*faults, **settings):
    usual = {"topology": "exponential:5", "problem": FIVE.problem, "iterations": 600}
    return run(faults=list(faults), **usual | settings)


def at_start_and_later(kind, who, **settings):
    return [[fault(kind, who, at, "150ms", **settings)] for at in ("0ms", "50ms")]


@pytest.mark.parametrize(
    "faults",
    [
        *at_start_and_later("crash", [1]),
        *at_start_and_later("crash", EVERYONE),
        *at_start_and_later("pause", EVERYONE),
        *at_start_and_later("partition", [0, 1]),
        [fault("crash", [1], "50ms", "50001us")],
        [fault("crash", [1], "50ms", "100ms"), fault("crash", [1], "100ms", "101ms")],
        [fault("pause", [1], "20ms", "200ms"), fault("crash", [1], "50ms", "100ms")],
        [fault("slow", [1], "0ms", "200ms", factor=500), fault("crash", [1], "50ms", "60ms")],
        [fault("partition", [0], "9ms", "90ms"), fault("partition", [0, 3], "60ms", "160ms")],
    ],
    ids=lambda faults: "+".join(f"{f['kind']}{f['nodes']}@{f['at']}" for f in faults),
)
def test_a_healed_network_reaches_the_whole_optimum(faults):
    result = faulty(*faults, loss=0.1)
    assert_reaches_optimum(result, optimum=FIVE.optimum)
    assert (result.summary["verdict"], result.summary["missing"]) == ("converged", [])


@pytest.mark.parametrize("kind", ["crash", "pause"])
@pytest.mark.parametrize("until", [None, "1h"])
def test_an_agent_gone_at_the_end_is_named_and_the_optimum_is_the_survivors(kind, until):
    result = faulty(fault(kind, [1], "50ms", until))
    left = [0, 2, 3, 4]
    best = optimum_of(FIVE, left)
    assert_reaches_optimum(result, optimum=best)
    assert result.summary["missing"] == ["1"]
    assert result.summary["distance"] < 1e-8
    least = np.mean([FIVE.h[i] @ (best - FIVE.c[i]) ** 2 / 2 for i in left])
    assert result.summary["optimum_objective"] == pytest.approx(least)
    assert np.isnan(result.x[1]).all() == (kind == "crash")


def test_a_lasting_split_reports_each_part():
    result = faulty(fault("partition", [0, 1], "50ms"))
    parts = result.summary["parts"]
    assert [part["agents"] for part in parts] == [["2", "3", "4"], ["0", "1"]]
    assert max(part["distance"] for part in parts) < 1e-8
    for agents in ([2, 3, 4], [0, 1]):
        assert np.abs(result.x[agents] - optimum_of(FIVE, agents)).max() < 1e-8


def test_with_no_survivor_nothing_has_converged():
    summary = faulty(fault("crash", EVERYONE, "500ms")).summary
    assert (summary["status"], summary["verdict"]) == ("finished", "stalled")
    assert (summary["missing"], summary["distance"]) == (list("01234"), None)


@pytest.mark.parametrize("protocol", ["pull-sum", "pull-diag"])
def test_averaging_reaches_the_survivors_mean(protocol):
    faults = fault("crash", [1], "50ms"), fault("crash", [3], "20ms", "22ms")
    result = faulty(*faults, protocol=protocol, problem=FIVE.averaging, window="1ms", loss=0.2)
    assert_reaches_optimum(result, optimum=FIVE.c[[0, 2, 3, 4]].mean(0))


@pytest.mark.parametrize("protocol", ["pull-sum-gt", "pull-diag-gt", "dsgt"])
def test_mix_weights_are_renormalised_over_the_survivors(protocol):
    mix = np.random.default_rng(0).uniform(0.1, 3, (5, 5))
    weighted = {"graph": mix, "edge_value": "mix"}
    result = faulty(fault("crash", [1], "50ms"), topology=weighted, protocol=protocol)
    assert_reaches_optimum(result, optimum=optimum_of(FIVE, [0, 2, 3, 4]))


def test_an_agent_left_alone_with_no_weight_for_itself_finds_its_own_optimum():
    result = faulty(fault("crash", [0], "50ms"), topology="skewed:5", iterations=1500)
    assert np.abs(result.x[1:] - FIVE.c[1:]).max() < 1e-8


def test_a_restart_wipes_the_state_even_in_the_last_moment():
    crash = fault("crash", [1], "5000ms", "5993ms")
    result = faulty(crash, protocol="dsgt", latency="9ms", iterations=None, duration="5995ms")
    assert result.x[1].tolist() == [0, 0, 0]
    assert result.summary["verdict"] != "converged"


def test_work_is_counted_across_restarts():
    rolling = [fault("crash", [i], f"{100 + 10 * i}ms", f"{101 + 10 * i}ms") for i in EVERYONE]
    assert 570 < faulty(*rolling).summary["iterations"] <= 600


@pytest.mark.parametrize("kind", ["crash", "pause"])
def test_a_message_is_lost_if_its_receiver_is_down_when_it_arrives(kind):
    settings = {"protocol": "dsgt", "latency": "50ms", "window": "1ms", "step": 0.01}
    result = faulty(fault(kind, [1], "100ms", "120ms"), trace=True, iterations=100, **settings)
    lost = result.trace.query("fate == 'lost'")
    assert set(lost.receiver) == {"1"}
    assert (lost.sent + 0.05).between(0.1, 0.12).all()
    assert len(lost) == result.summary["messages_lost"] == result.links.blocked.sum() == 3 * 10


def test_a_degraded_link_is_not_taken_for_a_dead_one():
    result = faulty(fault("degrade", [[0, 1]], loss=0.9), iterations=1000)
    assert result.summary["epochs"] == 1
    assert result.links.set_index(["sender", "receiver"]).lost["0", "1"] > 1700


def test_a_brief_degrade_does_not_put_off_the_notice_of_a_crash():
    brief = fault("degrade", [[0, 1]], "10ms", "20ms", latency="1s")
    result = faulty(brief, fault("crash", [4], "50ms"))
    assert_reaches_optimum(result, optimum=optimum_of(FIVE, range(4)))


def test_a_slow_agent_does_not_flap():
    result = faulty(fault("slow", [1], factor=40), iterations=3000, step=0.02)
    assert result.events.query("event == 'epoch'").time.max() < 0.5


def test_every_fault_and_every_epoch_is_a_timed_event():
    events = faulty(
        fault("crash", [1], "50ms", "150ms"),
        fault("pause", [2], "200ms", "201ms"),
        fault("slow", [3], "210ms", "220ms", factor=2),
        fault("partition", [0], "230ms", "231ms"),
        fault("cut", [[0, 1]], "240ms", "241ms"),
        fault("degrade", [[0, 1]], "250ms", "260ms", latency="1ms"),
    ).events
    faults, epochs = events[events.event != "epoch"], events[events.event == "epoch"]
    names = "crash restart pause resume slow recover partition heal cut repair degrade restore"
    assert " ".join(faults.event) == names
    assert (faults.time * 1000).round().tolist()[:6] == [50, 150, 200, 201, 210, 220]
    sizes = epochs.detail.str.extract(r"a map of (\d)")[0]
    assert sizes[epochs.time < 0.05].tolist() == ["5"]
    assert sizes[epochs.time.between(0.05, 0.15)].iloc[-1] == "4"
    assert sizes.iloc[-1] == "5"


def test_a_fault_within_one_like_it_keeps_its_own_end(tmp_path):
    faults = [fault("pause", [1], "10ms", "40ms"), fault("pause", [1], "20ms", "30ms")]
    netemu.run(
        topology="ring:3", step=0.1, iterations=60, faults=faults, engine="sim", out=tmp_path
    )
    saved = netemu.load(tmp_path)
    assert saved.events.fault.dropna().tolist() == [1, 2, 2, 1]
    outer, inner = fault_spans(saved, "time")
    assert [outer.end, inner.end] == pytest.approx([0.04, 0.03])


def test_the_automatic_step_follows_the_map():
    cut = fault("cut", [[15, 2]], "50ms")
    events = run(topology="paper-ring3", faults=[cut], iterations=1000).events
    whole, later = events.detail.str.extract(r"step ([\d.]+)")[0].dropna().astype(float)
    assert later < whole


def test_a_fault_that_does_nothing_is_noted():
    late, slow = fault("crash", [1], "20s"), fault("slow", [1], factor=2)
    first, second = faulty(late, slow, compute="0ms", iterations=20).summary["notes"]
    assert "faults[1] was due at 20 s, after the run's end" in first
    assert "faults[2] slows gradients" in second


@pytest.mark.parametrize("pacing", ["async", "sync"])
def test_the_engines_give_the_same_bits_under_every_fault(pacing):
    links = {"loss": 0.2, "burst": 3, "duplicate": 0.1, "corrupt": 0.05, "bandwidth": "1Mbit/s"}
    links |= {"latency": "2ms", "jitter": "1ms", "distribution": "pareto"}
    faults = [
        fault("pause", [2], "100ms", "300ms"),
        fault("slow", [3], "0ms", "2s", factor=60),
        fault("degrade", [[0, 1]], "1s", "2s", loss=0.5),
    ]
    if pacing == "async":
        faults += [fault("crash", [1], "50ms", "4s"), fault("crash", [4], "6s")]
        faults += [fault("partition", [0], "1s", "5s"), fault("cut", [[0, 2]], "3s")]
    else:
        links["recovery"] = "retransmit"
    sim, processes = (
        faulty(*faults, links=links, pacing=pacing, engine=engine, step=0.1, iterations=400)
        for engine in ("sim", "processes")
    )
    assert sim.summary["status"] == "finished"
    assert_same_bits(sim, processes)
