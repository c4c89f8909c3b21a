"""macOS and Windows, as far as hiding Linux's calls and modules can show them."""

import json
import os
import signal
from pathlib import Path

import psutil
import pytest

import netemu
from tests.host.tools import SMALL, limited
from tests.shell import alive, ends, flags, until

ENDLESS = flags(topology="ring:3", step=0.1, iterations=10**8, out="sweep", jobs=1)
SLOW = pytest.mark.slow


def on(platform):
    path = [str(Path(__file__).with_name("elsewhere")), os.environ.get("PYTHONPATH")]
    return {"NETEMU_TEST_PLATFORM": platform, "PYTHONPATH": os.pathsep.join(filter(None, path))}


@pytest.mark.parametrize(("platform", "engine"), [("darwin", "processes"), ("win32", "sim")])
def test_the_default_engine_gives_the_same_bits_as_here(shell, platform, engine):
    few_files = limited("-Sn 64")  # too few for `processes`, until it raises the limit
    ends(shell.netemu("run", *flags(**SMALL, out="run"), env=on(platform), within=few_files))
    assert shell.summary()["engine"] == engine
    assert shell.x().tobytes() == netemu.run(**SMALL, engine="sim").x.tobytes()


@SLOW
@pytest.mark.parametrize("platform", ["darwin", "win32"])
def test_a_sweep_and_its_report_work(shell, platform):
    settings = flags(**SMALL, out="sweep", vary="seed=1,2")
    ends(shell.netemu("sweep", *settings, env=on(platform)))
    cells = sorted(shell.folder.glob("sweep/**/final.npz"))
    expected = [netemu.run(**SMALL, engine="arrays", seed=seed).x.tobytes() for seed in (1, 2)]
    assert [shell.x(cell).tobytes() for cell in cells] == expected
    ends(shell.netemu("report", cells[0].parent, env=on(platform)))


def start_endless_sweep(shell, platform):
    sweep = shell.netemu("sweep", *ENDLESS, "--vary=seed=1,2", env=on(platform))

    def measured():
        assert sweep.poll() is None, sweep.communicate()
        tables = shell.folder.glob("sweep/**/metrics.csv")
        return [table.parent for table in tables if table.read_text().count("\n") > 2]

    [cell] = until(measured)
    return sweep, cell, psutil.Process(sweep.pid).children(recursive=True)


@SLOW
@pytest.mark.parametrize("platform", ["darwin", "win32"])
def test_ctrl_c_keeps_the_cell_in_hand(shell, platform):
    sweep, cell, workers = start_endless_sweep(shell, platform)
    sweep.send_signal(signal.SIGINT)
    ends(sweep, 130)
    assert json.loads((cell / "summary.json").read_text())["status"] == "interrupted"
    assert workers and not alive(workers)


@SLOW
@pytest.mark.parametrize("platform", ["darwin", "win32"])
def test_no_worker_outlives_a_killed_sweep(shell, platform):
    sweep, _, workers = start_endless_sweep(shell, platform)
    assert alive(workers)
    sweep.kill()
    sweep.wait()
    until(lambda: not alive(workers))


@pytest.mark.parametrize(
    "command",
    [
        "run --engine=processes",
        "node agent-0.bundle",
        pytest.param("run --engine=compose", marks=SLOW),
        pytest.param("run --engine=ray", marks=SLOW),
        pytest.param("run --clock=wall", marks=SLOW),
        pytest.param("observe observer.bundle", marks=SLOW),
        pytest.param("bundle --out=bundles", marks=SLOW),
    ],
)
def test_what_windows_cannot_run_is_refused_with_the_way_out(shell, command):
    [line] = ends(shell.netemu(*command.split(), env=on("win32")), 2).splitlines()
    assert "does not run on Windows" in line and line.endswith("run it in WSL")
    assert not any(shell.folder.iterdir())
