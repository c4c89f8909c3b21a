"""However a run ends, its status is true, its metrics are kept, and nothing is left behind."""

import json
import os
import signal

import psutil
import pytest

import netemu
from tests.shell import alive, until

LONG = ("--topology", "ring:5", "--step", 0.01, "--loss", 0.1, "--iterations", 200_000)
PROMPTLY = 5  # seconds

FAULTY = """
from netemu import protocol

@protocol(tolerates_loss=True)
async def faulty(node):
    x = node.x0
    for k in range(10**9):
        if k == 500 and node.id == 3:
            print("about to fail")
            {}
        x = await node.average(x - node.step(k) * node.gradient(x))
        yield x
"""


def assert_nothing_is_left(shell, processes):
    assert not alive(processes)
    assert not list(shell.temp.iterdir())


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["processes", "sim"])
def test_ctrl_c(shell, engine):
    run = shell.netemu("run", *LONG, "--engine", engine, "--out", "run")
    processes = shell.await_rows(run, 90)
    os.killpg(run.pid, signal.SIGINT)
    run.communicate(timeout=PROMPTLY)
    assert_nothing_is_left(shell, processes)
    result = netemu.load(shell.folder / "run")
    assert result.summary["status"] == "interrupted"
    assert result.summary["iterations"] == result.metrics.iteration.iloc[-1] >= 130
    assert len(result.links) == 5


def test_kill_9_of_an_agent(shell):
    run = shell.netemu("run", *LONG, "--out", "run")
    processes = shell.await_rows(run)
    os.kill(shell.pids()["2"], signal.SIGKILL)
    out, _ = run.communicate(timeout=PROMPTLY)
    assert run.returncode == 1
    assert "agent 2 failed: its process was killed by SIGKILL" in out
    assert_nothing_is_left(shell, processes)
    assert shell.summary()["status"] == "failed"
    assert shell.rows() >= 3


@pytest.mark.parametrize("victim", ["launcher", "fork server"])
def test_kill_9_of_the_launcher_or_the_fork_server(shell, victim):
    run = shell.netemu("run", *LONG, "--out", "run")
    processes = shell.await_rows(run)
    assert len(processes) == 6
    run.kill() if victim == "launcher" else psutil.Process(run.pid).children()[0].kill()
    run.communicate(timeout=PROMPTLY)
    until(lambda: not alive(processes), PROMPTLY)
    assert_nothing_is_left(shell, processes)
    result = netemu.load(shell.folder / "run")
    assert result.summary["status"] == ("interrupted" if victim == "launcher" else "failed")
    assert len(result.metrics) >= 3


@pytest.mark.parametrize("engine", ["processes", "sim"])
@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("raise KeyError('boom')", "KeyError: 'boom'"),
        ("raise SystemExit(0)", "SystemExit: 0"),
    ],
)
def test_an_exception_in_one_agent(shell, engine, line, cause):
    (shell.folder / "faulty.py").write_text(FAULTY.format(line))
    flags = "--protocol", "faulty.py:faulty", "--engine", engine, "--out", "run", "--json"
    run = shell.run(*LONG[:-1], 2000, *flags)
    summary = json.loads(run.out)
    assert (run.returncode, summary["status"]) == (1, "failed")
    assert summary["reason"] == f"agent 3 failed: {cause}"
    assert "line 10, in faulty" in summary["failure"]["traceback"]
    assert "about to fail" in run.err
    assert 400 <= netemu.load(shell.folder / "run").metrics.iteration.iloc[-1] <= 500
    assert not list(shell.temp.iterdir())


@pytest.mark.slow
def test_two_runs_at_once_do_not_collide(shell):
    flags = "--topology", "ring:5", "--loss", 0.1, "--iterations", 1000, "--json"
    runs = [shell.netemu("run", *flags) for _ in range(2)]
    first, second = (json.loads(run.communicate()[0]) for run in runs)
    assert first["status"] == second["status"] == "finished"
    assert first["distance"] == second["distance"]
    assert len(list((shell.folder / "runs").iterdir())) == 2


@pytest.mark.parametrize("step", [pytest.param(20, marks=pytest.mark.slow), 1000])
def test_a_step_that_blows_up_gives_diverged_and_advice(shell, step):
    run = shell.run("--step", step, "--topology", "ring:5", "--out", "run")
    assert (run.returncode, run.err) == (1, "")
    assert run.out.startswith("Diverged")
    assert f"try a --step well below {step}" in " ".join(run.out.split())
    assert shell.summary()["status"] == "diverged"


@pytest.mark.filterwarnings("ignore:the run diverged")
@pytest.mark.parametrize("loss", [0, 0.1])
def test_even_a_diverged_run_is_the_same_on_both_engines(loss):
    settings = {"step": 1000, "topology": "ring:5", "loss": loss}
    simulated, real = (netemu.run(engine=engine, **settings) for engine in ("sim", "processes"))
    assert simulated.summary["reason"] == real.summary["reason"]
    assert simulated.x.tobytes() == real.x.tobytes()
