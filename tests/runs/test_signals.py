"""A signal ends a run in order, with every agent's current x and its true count."""

import os
import pty
import signal

import numpy as np
import psutil
import pytest

import netemu
from netemu.engines.sim import SimEngine
from netemu.runner import execute
from netemu.testing.runs import small_scenario
from tests.shell import alive, ends, flags, until

slow = pytest.mark.slow
# Every coordinate of x is the agent's count, which it also writes down when it is dropped.
COUNTING = """
import time
from pathlib import Path
import numpy as np
from netemu import protocol

@protocol(tolerates_loss=True)
async def count(node, stuck_at=-1):
    done = 0
    try:
        while True:
            await node.average(node.gradient(node.x0)[:1])
            if done == stuck_at and node.id == 1:
                Path("stuck").touch()
                time.sleep(600)
            if done == 5:
                Path(f"going-{node.id}").touch()
            done += 1
            yield np.full(len(node.x0), float(done))
    finally:
        Path(f"count-{node.id}").write_text(str(done))

def flat(x, agent):
    return 0.0, np.zeros_like(x)

def endless(x, agent):
    Path("stuck").touch()
    time.sleep(600)
"""


@pytest.fixture(autouse=True)
def hangups_are_heard():
    """Under `nohup` a command would inherit that SIGHUP is ignored. It inherits no handler."""
    earlier = signal.signal(signal.SIGHUP, lambda *_: None)
    yield
    signal.signal(signal.SIGHUP, earlier)


def counting(shell, *more, within=(), options=None, parameters=2, **settings):
    (shell.folder / "own.py").write_text(COUNTING)
    own = {
        "protocol": "own.py:count",
        "problem": "own.py:flat",
        "set": f"problem.parameters={parameters}",
        "step": 1,
    }
    given = flags(**{"topology": "ring:4", "iterations": 10**8, "out": "run"} | own | settings)
    return shell.netemu("run", *given, *more, within=within, **options or {})


def await_stuck(shell, run):
    until(lambda: (shell.folder / "stuck").exists() or run.poll() is not None)
    assert run.poll() is None, run.communicate()


def assert_kept_and_clean(shell, processes):
    result = netemu.load(shell.folder / "run")
    counts = [int((shell.folder / f"count-{agent}").read_text()) for agent in result.nodes]
    assert result.summary["status"] == "interrupted"
    assert min(counts) > 0
    assert (result.x == np.array(counts)[:, None]).all()
    assert result.summary["iterations"] == max(counts)
    until(lambda: not alive(processes), 5)
    assert not list(shell.temp.iterdir())


@pytest.mark.parametrize(
    ("number", "settings"),
    [
        (signal.SIGINT, {"engine": "sim"}),
        (signal.SIGTERM, {"engine": "processes"}),
        pytest.param(signal.SIGTERM, {"engine": "sim", "loss": 0.1}, marks=slow),
        pytest.param(signal.SIGHUP, {"engine": "sim"}, marks=slow),
        pytest.param(signal.SIGINT, {"loss": 0.1}, marks=slow),
        pytest.param(signal.SIGHUP, {"clock": "wall", "loss": 0.1}, marks=slow),
        pytest.param(signal.SIGINT, {"clock": "wall"}, marks=slow),
        pytest.param(signal.SIGINT, {"parameters": 500_000}, marks=slow),
        pytest.param(
            signal.SIGINT, {"topology": "exponential:200", "parameters": 20_000}, marks=slow
        ),
    ],
)
def test_a_signal_to_the_process_group(shell, number, settings):
    run = counting(shell, **settings)
    processes = shell.await_rows(run)
    if settings.get("clock") == "wall":  # where the first rows may come before an agent has begun
        until(lambda: len(list(shell.folder.glob("going-*"))) == 4)
    os.killpg(run.pid, number)
    out, err = run.communicate()
    assert (run.returncode, err) == (130, "")
    assert out.startswith("Interrupted after")
    assert_kept_and_clean(shell, processes)


@slow
def test_sigterm_to_every_process_as_a_service_manager_sends_it(shell):
    run = counting(shell)
    processes = shell.await_rows(run)
    server, *agents = processes
    for process in processes:
        process.terminate()
    until(lambda: not server.children())  # the launcher's own signal is the last to come
    run.terminate()
    ends(run, 130)
    assert len(agents) == 4
    assert_kept_and_clean(shell, processes)


@slow
def test_sigterm_to_one_agent_fails_a_run_that_needs_it(shell):
    run = counting(shell)
    shell.await_rows(run)
    os.kill(shell.pids()["2"], signal.SIGTERM)
    ends(run, 1)
    assert shell.summary()["reason"] == "agent 2 failed: its node was stopped by a signal"


@slow
def test_a_terminal_that_hangs_up(shell):
    terminal, line = pty.openpty()
    options = dict.fromkeys(("stdin", "stdout", "stderr"), line)
    run = counting(
        shell, within=["setsid", "--ctty"], options=options | {"start_new_session": False}
    )
    os.close(line)
    processes = shell.await_rows(run)
    os.close(terminal)
    assert run.wait() == 130
    assert_kept_and_clean(shell, processes)


@slow
def test_under_nohup_a_hangup_is_ignored(shell):
    # Only under sync pacing does every agent do all the iterations, however busy the machine is.
    sync = "--set", "agents.pacing=sync"
    run = counting(shell, *sync, within=["nohup"], clock="wall", iterations=100, latency="10ms")
    for process in [psutil.Process(run.pid), *shell.await_rows(run)]:
        process.send_signal(signal.SIGHUP)
    ends(run)
    assert (shell.x() == 100).all()


@slow
@pytest.mark.parametrize("engine", ["sim", "processes"])
def test_one_signal_is_enough_where_an_agents_code_never_returns(shell, engine):
    run = counting(shell, "--set=protocol.stuck_at=1234", engine=engine)
    await_stuck(shell, run)
    run.terminate()
    ends(run, 130)
    assert shell.x()[1, 0] == 1234
    assert_kept_and_clean(shell, [])


@slow
def test_a_frozen_agent_is_not_waited_for_for_ever(shell):
    run = counting(shell)
    processes = shell.await_rows(run)
    os.kill(shell.pids()["2"], signal.SIGSTOP)
    run.terminate()
    ends(run, 130)
    assert shell.x()[0, 0] == int((shell.folder / "count-0").read_text())
    assert not alive(processes)


@pytest.mark.parametrize("number", [signal.SIGTERM, pytest.param(signal.SIGHUP, marks=slow)])
def test_a_signal_during_planning_leaves_nothing(shell, number):
    run = counting(shell, problem="own.py:endless")
    await_stuck(shell, run)
    processes = psutil.Process(run.pid).children()
    run.send_signal(number)
    assert ends(run, 130) == "netemu: the run was stopped before it began\n"
    assert processes and not alive(processes)
    assert not list(shell.temp.iterdir())
    assert not (shell.folder / "run").exists()


def test_a_signal_while_the_engine_closes_keeps_the_result():
    closed = []

    class Signalled(SimEngine):
        def close(self):
            signal.raise_signal(signal.SIGINT)
            closed.append(True)

    scenario = small_scenario(None, {"topology": "cycle:3", "iterations": 20, "step": 0.01})
    assert execute(scenario, engine=Signalled()).summary["status"] == "finished"
    assert closed
