"""Real processes, broken by hand. No test here relies on the machine being quiet."""

import json
import signal
import sys
import tomllib

import networkx as nx
import numpy as np
import psutil
import pytest

import netemu
from netemu.live import connect
from tests.faults.bench import optimum_of
from tests.live.commands import command
from tests.live.stage import FOUR
from tests.shell import alive, ends, flags, until

pytestmark = pytest.mark.slow
SMALL = {"topology": "complete:4", "problem": FOUR.problem}


def pids(run):
    return json.loads((run.folder / "pids.json").read_text())


def await_optimum(run, since):
    """Of whoever is left, in a sample that was taken after that moment."""

    def reached():
        assert run.running
        last = run.metrics.iloc[-1]
        return last.time > since.time and last.distance < 1e-9

    until(reached)


def test_with_default_settings_the_survivors_of_a_crash_reach_their_optimum(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with netemu.start(**SMALL) as run:
        first = pids(run)
        run.inject("crash", nodes=[1, 2])
        until(lambda: not psutil.pid_exists(first["1"]) and not psutil.pid_exists(first["2"]))
        healed = run.heal(nodes=2)
        until(lambda: pids(run)["2"] != first["2"])
        await_optimum(run, healed)
        assert run.wait("1ms") is None
        agents = [psutil.Process(pid) for name, pid in pids(run).items() if name != "1"]
        result = run.stop()
    assert not alive(agents)
    assert result.folder.parent == tmp_path / "runs"
    assert not list(result.folder.glob(".live*"))
    summary = result.summary
    assert (summary["status"], summary["verdict"]) == ("finished", "converged")
    assert summary["missing"] == ["1"]
    assert {"crash", "restart", "epoch"} == set(result.events.event)
    assert result.scenario == netemu.load(result.folder).scenario

    replay = netemu.run(result.folder / "scenario.toml", engine="sim")
    assert replay.summary["emulated_seconds"] == summary["emulated_seconds"]
    for one in (result, replay):
        assert np.abs(one.x[[0, 2, 3]] - optimum_of(FOUR, [0, 2, 3])).max() < 1e-8


def test_a_run_outlives_the_crash_of_every_agent(tmp_path):
    with netemu.start(out=tmp_path, step=0.2, **SMALL) as run:
        agents = list(map(psutil.Process, pids(run).values()))
        run.inject("crash", nodes=range(4))
        until(lambda: not alive(agents))
        await_optimum(run, run.heal())
    assert np.abs(run.wait().x - FOUR.optimum).max() < 1e-8


@pytest.mark.parametrize("duration", [None, "1min"])
def test_a_run_with_nobody_left_still_finishes(tmp_path, duration):
    with netemu.start(out=tmp_path, topology="ring:2", step=0.1) as run:
        agents = list(map(psutil.Process, pids(run).values()))
        run.inject("crash", nodes=[0, 1], duration=duration)
        until(lambda: not alive(agents))
    summary = run.wait().summary
    assert (summary["status"], summary["missing"]) == ("finished", ["0", "1"])


def test_an_error_in_the_block_ends_the_run(tmp_path):
    run = netemu.start(out=tmp_path, step=0.2, **SMALL)
    agents = list(map(psutil.Process, pids(run).values()))
    with pytest.raises(netemu.InputError, match="no agent '9'"), run:
        run.inject("crash", nodes=9)
    assert not alive(agents)
    assert netemu.load(tmp_path).summary["status"] == "interrupted"


def test_a_script_that_forgets_its_run_still_exits(shell):
    script = "import netemu; netemu.start(topology='ring:2', step=0.1, out='run')"
    assert ends(shell.start(sys.executable, "-c", script)) == ""
    assert shell.summary()["status"] == "interrupted"
    assert not list(shell.temp.iterdir())


def test_a_comma_in_a_name_does_not_part_it(tmp_path):
    graph = nx.cycle_graph(["Washington, DC", "Washington", "Lima"])
    with netemu.start(topology=graph, step=0.1, out=tmp_path) as run:
        said = command("inject", run.folder, "pause", "--nodes", "Washington, DC,Lima")
        command("inject", run.folder, "cut", "--links", "Washington, DC->Lima, Lima->Washington")
        command("heal", run.folder, "--nodes", "Washington, DC")
    assert "pause" in said
    faults = tomllib.loads((tmp_path / "scenario.toml").read_text())["faults"]
    assert [(fault.get("nodes") or fault["links"], "until" in fault) for fault in faults] == [
        (["Washington, DC"], True),
        (["Lima"], False),
        ([["Washington, DC", "Lima"], ["Lima", "Washington"]], False),
    ]


def test_the_commands(shell):
    settings = flags(topology="cycle:4", clock="wall", duration="1h", step=0.1, out="run")
    shell.await_rows(launcher := shell.netemu("run", *settings), 1)
    degrade = "degrade", "--links", "0->1, 1->0", "--for", "10min", "--set", "loss=50%"
    said = ends(shell.netemu("inject", "run", *degrade))
    assert said.endswith(" s: degrade 0 → 1, 1 → 0 (loss 0.5)\n")
    assert command("heal", shell.folder / "run", "--links", "1->0").endswith("1 → 0 (loss 0.5)\n")
    crashed = connect(shell.folder / "run").inject("crash", nodes=3)
    until(lambda: netemu.load(shell.folder / "run").metric_rows[-1]["time"] > crashed.time)
    launcher.send_signal(signal.SIGINT)
    ends(launcher, 130)
    recorded = tomllib.loads((shell.folder / "run/scenario.toml").read_text())
    assert [fault["kind"] for fault in recorded["faults"]] == ["degrade", "degrade", "crash"]
    replay = netemu.run(shell.folder / "run/scenario.toml", engine="sim").summary
    for key in ("emulated_seconds", "missing", "optimum_objective"):
        assert replay[key] == shell.summary()[key]
