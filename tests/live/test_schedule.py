"""A live fault is a scheduled one: in the drivers, in the observer and in scenario.toml."""

import pickle
from dataclasses import replace
from random import Random

import networkx as nx
import numpy as np
import pytest

import netemu
from netemu.driver.reports import Traffic
from netemu.faults import KINDS, Targets, active
from netemu.recording.fault_notes import fault_notes
from netemu.transport.revision import unpack_revision
from netemu.units import MILLISECOND, SECOND
from tests.live.stage import FOUR, Drivers

BRIEF = {"topology": "cycle:4", "duration": "600ms", "timeout": "60ms", "step": 0.02}


def faults_of(plan):
    """Without the words by which messages refer to them."""
    return [replace(fault, source=fault.listed) for fault in plan.network.faults]


def assert_replays_to_the_bit(run):
    x = run.drivers.last_x()
    assert faults_of(run.plan) == faults_of(run.replay())
    assert np.array_equal(x, Drivers(run.replay()).last_x(), equal_nan=True)
    return x


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_acts_as_if_it_had_been_scheduled(stage, kind):
    run = stage(**BRIEF | {"duration": "400ms"}).with_drivers()
    targets = Targets(run.plan.graph.names, list(run.plan.network.models), two_way=False)
    keys = KINDS[kind].draw(Random(1), targets)
    keys |= {key: "8ms" for key in ("latency", "by", "after") if key in keys}
    untouched = Drivers(run.plan)
    run.inject(100, kind, **keys)
    run.heal(300)
    x = assert_replays_to_the_bit(run)
    [recorded] = run.recorded()["faults"]
    assert (recorded["kind"], recorded["at"], recorded["until"]) == (kind, "100ms", "300ms")
    if kind == "duplicate":  # which changes nothing that an agent computes
        assert any(link.duplicated for one in run.drivers.all for link in one.links.values())
    else:
        assert not np.array_equal(x, untouched.last_x())


def test_a_restart_is_not_played_again_by_a_later_fault(stage):
    run = stage(faults=[{"kind": "crash", "nodes": [1], "at": "50ms", "until": "90ms"}], **BRIEF)
    run.with_drivers().inject(200, "pause", nodes=1, duration="50ms")
    run.inject(400, "crash", nodes=[1, 2])
    run.heal(500, nodes=[2])
    x = assert_replays_to_the_bit(run)
    assert np.isnan(x).any(axis=1).tolist() == [False, True, False, False]


def test_messages_are_chosen_by_channel_and_in_turns_until_healed(stage):
    run = stage(**BRIEF).with_drivers()
    run.inject(100, "drop", links="0->1", channel=1, count=2, every="100ms")
    run.heal(350)
    assert_replays_to_the_bit(run)
    assert run.drivers.all[1].links[0].lost == 3 * 2


def test_a_turn_that_began_while_the_healing_was_on_its_way_ends(stage):
    run = stage(**BRIEF).with_drivers()
    run.inject(100, "pause", nodes=1, every="100ms", lasts="30ms")
    run.drivers.run_to(210)
    run.heal(195)
    work = run.drivers.all[1].agent.work
    done = work.iterations
    run.drivers.run_to(300)
    assert work.iterations > done


@pytest.mark.parametrize("length", [{"duration": "1h"}, {"iterations": 100}])
def test_turns_are_made_as_the_run_gets_to_them(stage, length):
    run = stage(**length)
    run.inject(1000, "drop", count=1, every="1s")
    assert len(run.plan.network.faults) < 100
    told = []
    for second in range(2, 200):
        told += run.live.serve(second * SECOND).items()
        assert active(run.plan.network.faults, (second + 5) * SECOND)
    assert len(told) < 20
    last = max(fault.until for fault in run.plan.network.faults)
    for receiver in range(4):
        links = dict(told)[receiver].links
        assert [changes[-1][0] for changes in links.values()] == 3 * [last]
    run.heal(200_000)
    assert not run.live.serve(3000 * SECOND)


def test_a_series_that_could_not_be_replayed_is_refused(stage):
    with pytest.raises(netemu.InputError, match=r"drop injected at 0\.1 s: .* too many"):
        stage(duration="1h").inject(100, "drop", count=1, every="10ms")


def test_healing_half_of_a_fault_leaves_no_note_that_another_struck_nothing(stage):
    run = stage(**BRIEF).with_drivers()
    run.inject(100, "drop", links=["0->1", "1->2"], count=1)
    run.inject(150, "drop", links="2->3", iteration=9999)
    run.inject(200, "drop", links="3->0", count=1)
    run.heal(300, links="0->1")
    run.drivers.last_x()
    for report in run.drivers.reports:
        if isinstance(report, Traffic):
            run.observer.hear(report)
    [note] = fault_notes(run.observer, 0.6, 0)
    assert note.startswith("the drop injected at 0.15 s struck no message")


def test_real_time_moves_no_fault_on_the_virtual_clock(stage):
    run = stage(clock="virtual", faults=[{"kind": "crash", "nodes": [0], "at": "5s"}], **BRIEF)
    run.with_drivers().drivers.run_to(50)
    for report in run.drivers.reports:
        run.observer.hear(report)
    assert run.observer.curve.rows
    told = []
    run.observer.on_tick = told.append
    run.observer.tick(60 * SECOND)
    assert not told


def test_only_the_struck_drivers_are_told_and_no_agent_is(stage):
    run = stage(**BRIEF).with_drivers()
    run.inject(100, "degrade", links=[(0, 1)], loss=0.5)
    run.inject(200, "crash", nodes=3)
    assert run.revised == {1, 3}
    for driver, planned in zip(run.drivers.all, run.plan.bundles, strict=True):
        assert driver.bundle.setup is planned.setup
        assert [link.terms for link in driver.bundle.links] == [k.terms for k in planned.links]


@pytest.mark.slow
def test_the_automatic_step_bears_a_delay_that_it_was_not_tried_on(stage):
    run = stage(step="auto", duration="6s").with_drivers()
    run.inject(30, "degrade", latency="25ms")
    assert np.abs(run.drivers.last_x() - FOUR.optimum).max() < 1e-6


def spans(run):
    return [
        (fault["kind"], fault.get("nodes") or fault.get("links"), fault["at"], fault.get("until"))
        for fault in run.recorded()["faults"]
    ]


def test_healing_some_leaves_the_others_and_the_scheduled_in_force(stage):
    run = stage(duration="1min", faults=[{"kind": "pause", "nodes": [0]}])
    run.inject(1000, "crash", nodes=[1, 2], duration="10s")
    run.inject(2000, "cut", links=["0->3", "3->0"])
    assert run.heal(3000, nodes=2, links=["3->0"]) == (3.0, ["crash 2", "cut 3 → 0"])
    assert run.heal(4000).faults == ["crash 1", "cut 0 → 3"]
    assert run.heal(5000).faults == []
    assert spans(run) == [
        ("pause", ["0"], "0ms", None),
        ("crash", ["2"], "1s", "3s"),
        ("crash", ["1"], "1s", "4s"),
        ("cut", [["3", "0"]], "2s", "3s"),
        ("cut", [["0", "3"]], "2s", "4s"),
    ]


@pytest.mark.parametrize("topology", ["complete:4", nx.cycle_graph([0, 2, 1, 3])])
def test_a_partition_heals_as_a_whole(stage, topology):
    run = stage(duration="1min", topology=topology)
    run.inject(1000, "partition", nodes=[0, 1])
    run.heal(2000, nodes=[1])
    assert spans(run) == [("partition", ["0", "1"], "1s", "2s")]


def test_a_fault_that_is_healed_at_once_has_still_lasted(stage):
    run = stage(duration="1min")
    run.inject(7, "crash", nodes=0)
    run.heal(7)
    assert [(f.at, f.until) for f in run.replay().network.faults] == [
        (7 * MILLISECOND, 8 * MILLISECOND)
    ]


@pytest.mark.parametrize("schedule", ["warm-up+cosine", "decay"])
def test_a_replay_lasts_as_long_as_the_run_with_the_same_steps(stage, schedule):
    run = stage(iterations=100, schedule=schedule)
    run.inject(5000, "crash", nodes=0)  # which 100 iterations at their nominal pace never reach
    run.live.finish(6 * SECOND, cut=False)
    replay = run.replay()
    assert replay.timing.duration == 6 * SECOND
    assert replay.method.schedule == run.plan.method.schedule


@pytest.mark.parametrize("links", [{}, {"transport": "udp", "inject": False}])
def test_the_sim_engine_replays_a_file_that_names_the_wall_clock(stage, links):
    run = stage(duration="300ms", links=links)
    run.inject(100, "crash", nodes=0)
    summary = netemu.run(run.file, engine="sim").summary
    assert (summary["clock"], summary["missing"]) == ("virtual", ["0"])


def test_a_mahimahi_file_reaches_the_driver_and_the_record(stage, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "lte.up").write_text("1\n2\n9\n")
    run = stage(**BRIEF).with_drivers()
    run.inject(100, "degrade", links="0->1", bandwidth="lte.up")
    assert run.recorded()["faults"][0]["bandwidth"] == str(tmp_path / "lte.up")
    [(_, model)] = run.drivers.all[1].bundle.links[0].changes
    assert list(model.bandwidth.chances) == [n * MILLISECOND for n in (1, 2, 9)]
    (tmp_path / "lte.up").unlink()  # which the run has no more need of
    assert len(run.heal(200).faults) == 1


def test_a_revision_holds_only_data():
    with pytest.raises(pickle.UnpicklingError, match=r"builtins\.len"):
        unpack_revision(pickle.dumps((len, {}, False)))
