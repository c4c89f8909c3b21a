"""`netemu watch` and `netemu run --watch`."""

import os
import pty
import signal
import subprocess
import sys

import pytest

import netemu
from netemu.live import connect
from netemu.watch.view import RunView
from tests.shell import ends, flags, until
from tests.watch.tools import address_of, get, stalled

SMALL = {"engine": "sim", "topology": "cycle:4", "step": 0.3, "loss": 0.1}


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)


def test_the_command_line_and_an_agent_import_none_of_it():
    code = "import sys, netemu.cli.app, netemu.engines.child; print(*sys.modules)"
    modules = set(python(code).stdout.split())
    assert "netemu.cli.watch" in modules
    assert modules.isdisjoint({"netemu.watch", "tornado", "plotly"})


def test_without_the_extra_one_line_names_it(faulty):
    ended = python(
        f"import sys; sys.modules['plotly'] = None; sys.argv[1:] = ['watch', {str(faulty)!r}]\n"
        "from netemu.cli.app import main; main()"
    )
    assert ended.returncode == 2
    assert ended.stderr.endswith("pip install 'netemu[watch]'\n")
    assert ended.stderr.count("\n") == 1


def test_a_folder_that_is_no_run_gets_one_line(shell):
    said = ends(shell.netemu("watch", "."), 2)
    assert said == "netemu: . is not a run folder: it has no summary.json\n"


@pytest.mark.slow
def test_watch_serves_until_ctrl_c_even_with_a_stalled_browser(shell, faulty):
    command = shell.netemu("watch", faulty)
    address = address_of(command)
    assert get(address, "state")["title"] == "pull-sum-gt on complete:6"
    with stalled(address):
        command.send_signal(signal.SIGINT)
        assert ends(command) == ""


@pytest.mark.slow
def test_stalled_and_closed_browsers_change_no_bit_of_a_run(shell):
    command = shell.netemu("run", *flags(**SMALL, iterations=1500, out="run"), "--watch")
    address = address_of(command)
    stalled(address).close()
    with stalled(address):
        until(lambda: "curve" in get(address, "state"))
        printed, complaints = command.communicate()
    assert (command.returncode, complaints) == (0, "")
    assert printed.startswith("Converged")
    assert shell.x().tobytes() == netemu.run(**SMALL, iterations=1500).x.tobytes()


@pytest.mark.slow
def test_at_a_terminal_the_page_outlasts_the_run_and_keeps_its_status(shell):
    ours, theirs = pty.openpty()
    settings = SMALL | {"step": 1e6, "problem": "least-squares"}
    command = shell.netemu("run", *flags(**settings), "--watch", stdin=theirs, stdout=theirs)
    address = address_of(command)
    assert next(line for line in command.stderr if line.strip()).endswith("until Ctrl-C\n")
    assert get(address, "state")["outcome"] == "diverged"
    command.send_signal(signal.SIGINT)
    assert command.wait() == 1
    os.close(ours)
    os.close(theirs)


@pytest.mark.slow
def test_faults_show_when_no_agent_is_left_to_send_a_sample(shell):
    settings = flags(topology="ring:3", clock="wall", latency="40ms", duration="10min", step=0.3)
    run = shell.netemu("run", *settings, "--out=run")
    shell.await_rows(run, 1)
    view = RunView(shell.folder / "run")

    def crashed():
        conditions = view.state()["conditions"]
        return sorted(i for one in conditions if one["state"] == "crashed" for i in one["agents"])

    os.kill(shell.pids()["0"], signal.SIGKILL)
    until(lambda: crashed() == [0])
    connect(view.folder).inject("crash", nodes=[1, 2])
    until(lambda: crashed() == [0, 1, 2])
    assert view.state()["running"]
    run.send_signal(signal.SIGINT)
    ends(run, 130)
