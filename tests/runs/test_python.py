"""`netemu.run` and its result, wherever Python is used."""

import asyncio
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import netemu
from tests.quadratics import Quadratics

SMALL = {"topology": "ring:3", "iterations": 300}


@pytest.mark.parametrize("engine", ["processes", "sim"])
async def test_inside_a_running_event_loop_as_in_a_notebook(engine, caplog):
    assert netemu.run(engine=engine, **SMALL).summary["verdict"] == "converged"
    await asyncio.sleep(0)
    assert asyncio.all_tasks() == {asyncio.current_task()}
    assert not caplog.records


def test_in_a_thread():
    results = []
    thread = threading.Thread(target=lambda: results.append(netemu.run(**SMALL)))
    thread.start()
    thread.join()
    assert results[0].summary["verdict"] == "converged"


def test_a_script_with_no_main_guard_runs_once(tmp_path):
    (tmp_path / "script.py").write_text(
        "import netemu\n"
        "print('once')\n"
        "async def mine(node):\n"
        "    while True:\n"
        "        yield await node.average(node.x0)\n"
        "print(netemu.run(protocol=mine, step=1, topology='ring:3').summary['status'])\n"
    )
    done = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert (done.stdout, done.stderr) == ("once\nfinished\n", "")
    assert [path.name for path in tmp_path.iterdir()] == ["script.py"]


@pytest.mark.parametrize("engine", ["processes", "sim"])
def test_one_agent_alone_is_gradient_descent(engine):
    quadratic = Quadratics(1)
    result = netemu.run(
        topology="ring:1", problem=quadratic.problem, step=0.1, iterations=20, engine=engine
    )
    np.testing.assert_allclose(result.x, quadratic.c * (1 - (1 - 0.1 * quadratic.h) ** 20))
    assert result.summary["messages_sent"] == 0


def test_a_result_loads_back_from_its_folder(tmp_path):
    (tmp_path / "names.csv").write_text("from,to\n=1+1,é\né,007\n007,=1+1\n", encoding="utf-8")
    result = netemu.run(
        topology=tmp_path / "names.csv", loss=0.1, engine="sim", out=tmp_path / "out"
    )
    loaded = netemu.load(tmp_path / "out")
    assert sorted(loaded.nodes) == ["007", "=1+1", "é"]
    assert loaded.summary == result.summary
    np.testing.assert_array_equal(loaded.x, result.x)
    for table in ("metrics", "links", "events"):
        assert getattr(loaded, table).equals(getattr(result, table))
    assert "\n=1+1" not in (tmp_path / "out/links.csv").read_text(encoding="utf-8")


@pytest.mark.parametrize("source", ["result", "folder", "file"])
def test_a_new_run_starts_where_an_old_one_ended(tmp_path, source):
    old = netemu.run(topology="ring:3", iterations=10, engine="sim", out=tmp_path / "old")
    start = {"result": old, "folder": old.folder, "file": old.folder / "final.npz"}[source]
    new = netemu.run(topology="ring:3", iterations=10, engine="sim", start=start)
    assert new.metrics.distance[0] == old.summary["distance"] > new.summary["distance"]


def test_ctrl_c_reaches_the_caller_with_what_was_measured():
    async def interrupting(node):
        for k in range(10**9):
            if k == 50 and node.id == 0:
                os.kill(os.getpid(), signal.SIGINT)
            yield await node.average(node.x0)

    with pytest.raises(KeyboardInterrupt) as raised:
        netemu.run(protocol=interrupting, step=1, engine="sim", **SMALL)
    assert 40 <= raised.value.result.summary["iterations"] <= 51


def test_the_target_counts_discovery():
    result = netemu.run(engine="sim", latency="10ms", target=1e-3, **SMALL)
    row = result.metrics[result.metrics.distance <= 1e-3].iloc[0]
    target, discovery = result.summary["target"], result.summary["discovery"]
    assert target["iterations"] == row.iteration
    assert target["bytes"] == row.bytes + discovery["bytes"]
    assert target["seconds"] == pytest.approx(row.time + discovery["seconds"])
    assert row.time == pytest.approx(0.001 + 0.021 * row.iteration)


@pytest.mark.slow
def test_the_demo_converges():
    summary = netemu.run(Path(__file__).parents[2] / "scenarios/demo.toml").summary
    assert (summary["agents"], summary["engine"]) == (20, "processes")
    assert summary["verdict"] == "converged"


@pytest.mark.parametrize("module", ["netemu.cli.app", "netemu.engines.launchers.fork_server"])
def test_neither_the_help_nor_an_agent_imports_a_heavy_library(module):
    code = f"import sys, {module}; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"scipy", "pandas", "sklearn", "networkx", "matplotlib", "pydantic", "rich"}
