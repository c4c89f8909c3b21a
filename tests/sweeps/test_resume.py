"""Sweeps that are taken up again, and read back."""

import json
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import netemu
from netemu.sweeps.cells import make_cells
from netemu.sweeps.design import make_design
from netemu.sweeps.digests import digests

RELEASED = Path(__file__).parents[1] / "released/folders/sweep"
GRID = {"protocol": ["dgd", "ass-dsgt", "pull-sum-gt"], "topology.seed": [0, 1]}
SETTINGS = {"topology": "ring:3", "iterations": 30, "step": 0.1, "target": 1.0, "jobs": 1}


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    return netemu.sweep(vary=GRID, out=tmp_path_factory.mktemp("whole") / "sweep", **SETTINGS)


@pytest.fixture
def copy(swept, tmp_path):
    return Path(shutil.copytree(swept.folder, tmp_path / "copy"))


def written(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


def test_a_moved_sweep_loads_as_it_was(swept, copy):
    loaded = netemu.load(copy)
    assert loaded.summary == swept.summary
    assert repr(loaded) == repr(swept)
    assert list(loaded.table.seeds) == [2, 2, 2]
    assert (loaded.cells[0].result.x == swept.cells[0].result.x).all()


def test_a_sweep_of_format_1_loads_with_its_table_and_plots():
    loaded, then = netemu.load(RELEASED), pd.read_csv(RELEASED / "table.csv")
    columns = ["protocol.name", "protocol.step", "status", "distance", "best_at_edge"]
    pd.testing.assert_frame_equal(loaded.table[columns], then[columns])
    assert len(loaded.plot(against="bytes").axes[0].lines) == 2


def test_a_killed_sweep_of_format_1_loads_from_its_index(tmp_path):
    shutil.copytree(RELEASED, tmp_path / "old", ignore=shutil.ignore_patterns("sweep.json"))
    loaded = netemu.load(tmp_path / "old")
    assert loaded.status == "interrupted"
    assert [cell.settings for cell in loaded.cells] == [
        cell.settings for cell in netemu.load(RELEASED).cells
    ]


@pytest.mark.parametrize("content", ["", "[]", '{"format": 2}'])
def test_a_damaged_sweep_is_refused(copy, content):
    (copy / "sweep.json").write_text(content)
    with pytest.raises(netemu.InputError, match=r"sweep\.json is cut short or damaged"):
        netemu.load(copy)


def test_resuming_runs_only_the_cells_that_are_missing_or_damaged(swept, copy):
    first, second, third, fourth = sorted((copy / "cells").iterdir())
    shutil.rmtree(second)
    (third / "metrics.csv").write_text("iteration,ti")
    before = written(first) | written(fourth)
    resumed = netemu.sweep(vary=GRID, out=copy, resume=True, **SETTINGS)
    assert written(first) | written(fourth) == before
    assert resumed.summary["table"] == swept.summary["table"]
    assert (netemu.load(third).x == swept.cells[4].result.x).all()


@pytest.mark.parametrize(
    ("changed", "cause"),
    [
        ({"step": 0.2}, "another protocol.step"),
        ({"loss": 0.1}, "another links.loss"),
        ({"vary": GRID | {"topology.seed": [0, 2]}}, "another topology.seed"),
        ({"vary": GRID | {"topology.seed": [0]}}, "other cells"),
        ({"resume": False}, "or --resume"),
        ({"out": None}, "name its folder"),
        ({"out": RELEASED}, "format 1"),
        ({"out": RELEASED.parent / "plain"}, "not a sweep's folder"),
    ],
)
def test_another_sweeps_folder_is_refused_and_left_alone(copy, changed, cause):
    before = written(copy)
    with pytest.raises(netemu.InputError, match=cause):
        netemu.sweep(**{"vary": GRID, "out": copy, "resume": True, **SETTINGS} | changed)
    assert written(copy) == before


def digest(**settings):
    return digests(make_cells(make_design(None, settings, {"seed": [0, 1]})))


@pytest.mark.parametrize(
    "settings",
    [
        lambda file: {"data": file},
        lambda file: {"varying": [file, "cycle:3"]},
        lambda file: {"links": {"override": [{"links": ["0->1"], "bandwidth": str(file)}]}},
    ],
)
def test_a_file_counts_by_its_content(tmp_path, settings):
    for name, text in (("a.csv", "1,2\n"), ("b.csv", "1,2\n"), ("c.csv", "1,3\n")):
        (tmp_path / name).write_text(text)
    a, b, c = (digest(**settings(tmp_path / f"{name}.csv")) for name in "abc")
    assert a == b != c


@pytest.mark.parametrize(
    "settings",
    [
        lambda v: {"data": (np.full((4, 2), v), np.ones(4))},
        lambda v: {"data": pd.DataFrame({"a": ["x", str(v)], "b": [0, 1]})},
        lambda v: {"topology": nx.path_graph(3 + v)},
        lambda v: {"schedule": lambda k: v},
        lambda v: {"schedule": eval(f"lambda k: {v}")},
        lambda v: {"schedule": eval("lambda k: V", {"V": v})},
        lambda v: {"faults": [{"kind": "crash", "at": "1s", "nodes": [v]}]},
    ],
)
def test_an_object_counts_by_its_content(settings):
    assert digest(**settings(1)) == digest(**settings(1)) != digest(**settings(2))


HELD = """\
import os, time

async def held(node):
    x = node.x0
    for k in range(10**9):
        while k == 20 and os.path.exists("hold"):
            time.sleep(0.01)
        x = await node.average(x - node.step(k) * node.gradient(x))
        yield x
"""


@pytest.mark.slow
def test_a_sweep_resumes_after_kill_9_and_not_before(tmp_path):
    (tmp_path / "mine.py").write_text(HELD)
    (tmp_path / "hold").touch()
    command = [sys.executable, "-m", "netemu", "sweep", "--iterations=40", "--step=0.1", "--json"]
    command += ["--vary=protocol=dgd,mine.py:held,dsgt", "--jobs=1", "--out=sweep", "--resume"]

    def run():
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)

    with subprocess.Popen(command, cwd=tmp_path) as launcher:
        try:
            while not list(tmp_path.glob("sweep/cells/2*/summary.json")):
                assert launcher.poll() is None
                time.sleep(0.05)
            assert netemu.load(tmp_path / "sweep").status == "running"
            assert "still running" in run().stderr
        finally:
            launcher.send_signal(signal.SIGKILL)
    killed = netemu.load(tmp_path / "sweep")
    assert (killed.status, killed.cells[0].status) == ("interrupted", "finished")
    before = written(killed.cells[0].folder)
    (tmp_path / "hold").unlink()
    cells = json.loads(run().stdout)["cells"]
    assert [cell["status"] for cell in cells] == ["finished"] * 3
    assert cells[0]["distance"] == pytest.approx(cells[1]["distance"], rel=0.5)
    assert written(killed.cells[0].folder) == before
    (tmp_path / "mine.py").write_text(HELD.replace("x - ", "x + "))
    assert "another protocol.name" in run().stderr
