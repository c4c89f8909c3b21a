"""Sweeps from scripts and notebooks, and what is left when they end badly."""

import asyncio
import json
import os
import signal
import subprocess
import sys
import threading
import time

import pytest

import netemu
from tests.shell import alive, flags, shell, until

__all__ = ["shell"]

SMALL = {"topology": "cycle:3", "iterations": 20, "step": 0.1}
SCRIPT = """
import netemu
from beside import CENTRE

print("the script began")

def bowl(x, agent):
    print("a gradient")
    return ((x - CENTRE) ** 2).sum() / 2, x - CENTRE

async def descend(node, boost=1.0):
    x = node.x0
    while True:
        x = await node.average(x - boost * node.step(0) * node.gradient(x))
        yield x

result = netemu.sweep(
    vary={"protocol.boost": [1, 2]}, protocol=descend, problem=bowl, parameters=1,
    topology="cycle:3", iterations=1, step=0.25,
)
print([cell.result.x[0, 0].round(9).item() for cell in result.cells])
"""


def test_an_unguarded_script_runs_once_and_its_functions_reach_the_cells(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    (tmp_path / "beside.py").write_text("CENTRE = 4.0\n")
    done = subprocess.run([sys.executable, tmp_path / "script.py"], capture_output=True, text=True)
    assert done.stdout == "the script began\n[1.0, 2.0]\n", done.stderr


async def test_it_works_under_an_event_loop_and_from_a_thread_with_the_same_bits():
    here = netemu.sweep(vary={"seed": [0, 1]}, jobs=1, **SMALL)
    there = await asyncio.to_thread(netemu.sweep, vary={"seed": [0, 1]}, jobs=2, **SMALL)
    assert here.table.seeds.tolist() == [2]
    assert here.table.equals(there.table)


def test_a_cell_that_kills_its_process_costs_only_itself():
    async def fatal(node):
        os.kill(os.getpid(), signal.SIGKILL)
        yield await node.average(node.x0)

    with pytest.warns(RuntimeWarning, match="1 failed"):
        result = netemu.sweep(vary={"protocol": [fatal, "dsgt"]}, jobs=1, **SMALL)
    assert [cell.status for cell in result.cells] == ["failed", "finished"]
    assert "SIGKILL" in result.table.note[0]


def test_code_that_cannot_be_sent_is_refused(tmp_path):
    lock = threading.Lock()

    async def locked(node):
        with lock:
            yield await node.average(node.x0)

    with pytest.raises(netemu.InputError, match="cannot be sent to a worker"):
        netemu.sweep(vary={"seed": [0]}, protocol=locked, out=tmp_path / "out", **SMALL)
    assert not any(tmp_path.iterdir())


@pytest.fixture
def midway(request, shell):
    """A sweep whose first cell has finished, second is running and third has not begun."""
    settings = flags(topology="cycle:3", step=0.1, engine=request.param, jobs=1, out=".")
    launcher = shell.netemu("sweep", *settings, "--vary=iterations=10,100000000,20", "--json")
    return launcher, shell.await_rows(launcher, 1, "cells/2_100000000")


@pytest.mark.parametrize(
    "midway", ["sim", pytest.param("processes", marks=pytest.mark.slow)], indirect=True
)
def test_ctrl_c_keeps_the_finished_cells_and_leaves_no_process(midway, tmp_path):
    launcher, family = midway
    os.killpg(launcher.pid, signal.SIGINT)
    summary = json.loads(launcher.communicate()[0])
    assert (launcher.returncode, summary["status"]) == (130, "interrupted")
    assert [cell["status"] for cell in summary["cells"]] == ["finished", "interrupted", "skipped"]
    assert netemu.load(tmp_path / "cells/1_10").summary["iterations"] == 10
    assert (tmp_path / "table.csv").exists() and (tmp_path / "plot.png").exists()
    assert family and not alive(family)


@pytest.mark.parametrize("midway", ["sim"], indirect=True)
def test_a_killed_launcher_leaves_an_index_and_no_worker(midway, tmp_path):
    launcher, family = midway
    launcher.kill()
    until(lambda: not alive(family))
    assert "cells/1_10" in (tmp_path / "cells.csv").read_text()


def test_ctrl_c_in_python_raises_with_the_finished_cells():
    launcher = os.getpid()

    async def interrupting(node):
        os.kill(launcher, signal.SIGINT)
        time.sleep(60)
        yield await node.average(node.x0)

    with pytest.raises(netemu.Interrupted) as caught:
        netemu.sweep(vary={"protocol": ["dsgt", interrupting]}, jobs=1, **SMALL)
    assert caught.value.result.table.status.tolist() == ["finished", "interrupted"]
