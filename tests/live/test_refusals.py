"""What cannot be injected gets one line, and changes nothing."""

import os
import stat

import numpy as np
import pytest

import netemu
from netemu import InputError
from netemu.live import connect
from netemu.live.mailbox import MAILBOX, Request
from tests.live.stage import USUAL

NOBODY = 65534


@pytest.mark.parametrize(
    ("settings", "kind", "keys", "message"),
    [
        ({}, "crash", {"nodes": [9]}, "crash: complete:4 has no agent '9'; its agents are 0 to 3"),
        ({"topology": "ring:4"}, "cut", {"links": "0->2"}, "has no link 0 → 2"),
        ({}, "cut", {"links": "0-1"}, "'0-1' is not a link; write one as"),
        ({}, "crush", {"nodes": [1]}, "kind: input should be 'crash'"),
        ({}, "crash", {}, "a crash fault needs nodes"),
        ({}, "degrade", {"links": "0->1", "los": 0.1}, "did you mean loss"),
        ({}, "degrade", {"loss": 0.9999}, "too long to tell from a cut"),
        ({}, "crash", {"nodes": 1, "at": "5s"}, "begins now"),
        ({}, "crash", {"nodes": 1, "duration": 5}, "needs a unit of time"),
        ({}, "crash", {"nodes": 1, "duration": "0s"}, "longer than nothing"),
        ({}, "partition", {"nodes": range(4)}, "one side, not all"),
        ({}, "pause", {"nodes": range(4)}, "no agent to do the run's iterations"),
        ({"protocol": "extra"}, "crash", {"nodes": 1}, "extra is not declared to tolerate loss"),
        ({"duration": "50ms"}, "crash", {"nodes": 1}, "has come to its end"),
    ],
)
def test_a_fault_that_cannot_be(stage, settings, kind, keys, message):
    run = stage(**settings)
    before = run.recorded()
    with pytest.raises(InputError, match=message) as refusal:
        run.inject(100, kind, **keys)
    assert "\n" not in str(refusal.value)
    assert run.recorded() == before
    assert not run.plan.network.faults
    assert not run.revised
    assert not list((run.folder.path / MAILBOX).iterdir())


def test_healing_what_is_not_broken(stage):
    run = stage()
    run.inject(100, "crash", nodes=1)
    with pytest.raises(InputError, match="no agent '7'"):
        run.heal(200, nodes=7)
    for nodes in ([2], []):
        with pytest.raises(InputError, match="no injected fault"):
            run.heal(200, nodes=nodes)
    assert "until" not in run.recorded()["faults"][0]


def test_under_sync_pacing_a_pause_runs_its_time(stage):
    run = stage(protocol="extra")
    run.inject(100, "pause", nodes=1, duration="1s")
    run.inject(200, "slow", nodes=2, factor=3)
    with pytest.raises(InputError, match="runs its time"):
        run.heal(300)
    assert run.heal(1200).faults == ["slow 2 (factor 3.0)"]


def test_a_virtual_clock_a_finished_run_and_no_run(tmp_path):
    said = []

    @netemu.protocol
    async def asking(node):
        if node.id == 0 and (tmp_path / "run/summary.json").exists():
            said.append(connect(tmp_path / "run").refusal())
        while True:
            yield await node.average(node.x0)

    with pytest.raises(InputError, match="is not a run folder"):
        connect(tmp_path).heal()
    settings = USUAL | {"engine": "sim", "clock": "virtual", "iterations": 2, "protocol": asking}
    netemu.run(out=tmp_path / "run", **settings)
    assert "is on the virtual clock" in said[0]
    assert "--clock wall --duration" in said[0]
    with pytest.raises(InputError, match=r"has ended \(finished\)"):
        connect(tmp_path / "run").inject("crash", nodes=0)


def test_a_run_whose_launcher_is_gone(stage):
    run = stage()
    run.folder.close()
    with pytest.raises(InputError, match=r"has ended \(interrupted\)"):
        connect(run.folder.path).heal()


def test_only_the_owner_can_enter_the_mailbox(stage):
    assert stat.S_IMODE((stage().folder.path / MAILBOX).stat().st_mode) == 0o700


@pytest.mark.skipif(os.name != "posix" or os.getuid(), reason="needs root, to be another user")
def test_another_user_is_refused(stage, monkeypatch):
    run = stage()
    request = Request(run.folder.path, {"inject": {"kind": "crash", "nodes": ["0"]}})
    request.poll()
    [path] = (run.folder.path / MAILBOX).iterdir()
    os.chown(path, NOBODY, NOBODY)
    assert not run.live.serve(0)

    monkeypatch.chdir(run.folder.path)  # which that user could not reach from the root
    os.setresuid(NOBODY, NOBODY, 0)
    try:
        with pytest.raises(InputError, match="only the user who started the run"):
            connect(".").inject("crash", nodes=0)
    finally:
        os.setresuid(0, 0, 0)
    assert run.recorded()["faults"] == []


def test_a_virtual_run_can_be_started_and_waited_for(tmp_path):
    settings = {"topology": "ring:3", "step": 0.1, "engine": "sim", "iterations": 20}
    with netemu.start(out=tmp_path, **settings) as run:
        result = run.wait()
    assert np.array_equal(result.x, netemu.run(**settings).x)
    assert run.metrics.equals(result.metrics)


def test_start_raises_what_run_would(tmp_path):
    with pytest.raises(InputError, match="no agent '9'"):
        netemu.start(
            out=tmp_path, engine="sim", faults=[{"kind": "crash", "nodes": [9]}], topology="ring:3"
        )
