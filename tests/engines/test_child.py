"""Helper processes, and the pipe on which neither end can block the other."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import closing

import psutil
import pytest

from netemu.engines.child import Child, describe_exit, wait_for_any
from netemu.engines.launchers.fork_client import ForkClient
from tests.shell import alive, until

HELPERS = """
import subprocess, sys, time
from netemu.engines import child

def echo(pipe):
    while not pipe.closed:
        child.wait_for_any([pipe], 1)
        for message in pipe.receive():
            pipe.send(message)

def deaf(pipe):
    pipe.send(subprocess.Popen(["sleep", "600"]).pid)
    time.sleep(600)

def mute(pipe):
    pipe.close()
    time.sleep(600)

def brief(pipe):
    pipe.send("last words")

def orphan(parent):
    sys.platform = "darwin"
    child.die_with(parent)
    print("watching", flush=True)
    time.sleep(600)
"""


@pytest.fixture
def helpers(tmp_path, monkeypatch):
    (tmp_path / "helpers.py").write_text(HELPERS)
    monkeypatch.syspath_prepend(tmp_path)
    return tmp_path


def receive(pipe, count):
    messages = []
    while len(messages) < count:
        assert not pipe.closed
        wait_for_any([pipe], 1)
        messages += pipe.receive()
    return messages


@pytest.mark.timeout(60)
def test_more_requests_and_answers_than_a_socket_holds_do_not_deadlock(monkeypatch):
    """With the smallest buffers, 60 agents fill both directions as 1,100 do by default."""

    def cramped(make=socket.socketpair):
        pair = make()
        for end in pair:
            end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1)
        return pair

    monkeypatch.setattr(socket, "socketpair", cramped)
    exits = []
    with closing(ForkClient()) as forks:
        forks.spawn(0)  # with no bundle file, each exits at once
        exits += until(lambda: list(forks.exits()))
        for agent in range(1, 60):
            forks.spawn(agent)
            time.sleep(0.01)  # as while a bundle file is written, when nothing is read
        while len(exits) < 60:
            exits += forks.exits()
            time.sleep(0.005)
    assert sorted(loss.agent for loss in exits) == sorted(forks.pids) == list(range(60))
    assert all("cannot read the bundle" in loss.cause for loss in exits)


def test_long_messages_cross_whole_and_in_order(helpers):
    sent = [os.urandom(size) for size in (3_000_000, 0, 1, 5_000_000)]
    with closing(Child("helpers:echo")) as child:
        for message in sent:
            child.pipe.send(message)
        assert receive(child.pipe, len(sent)) == sent


def test_a_child_that_never_reads_holds_nobody_up_and_leaves_no_process(helpers):
    with closing(Child("helpers:deaf")) as child:
        child.pipe.send(bytes(10**7))
        [pid] = receive(child.pipe, 1)
        family = [psutil.Process(pid), psutil.Process(pid).parent()]
        assert child.exit_cause() is None
    until(lambda: not alive(family))
    assert child.exit_cause() == "its process was killed by SIGKILL"


def test_asking_after_a_child_that_has_hung_up_does_not_wait_for_it(helpers):
    with closing(Child("helpers:mute")) as child:
        until(lambda: child.pipe.receive() or child.pipe.closed)
        assert child.exit_cause() is None


def test_a_dead_childs_last_words_can_still_be_read(helpers):
    with closing(Child("helpers:brief")) as child:
        assert until(child.exit_cause) == "its process exited with status 0"
        assert child.pipe.receive() == ["last words"]


def test_a_process_dies_with_its_parent_where_the_kernel_will_not_see_to_it(helpers):
    script = f'"{sys.executable}" -c "import helpers; helpers.orphan($$)" & wait'
    with subprocess.Popen(["sh", "-c", script], cwd=helpers, stdout=subprocess.PIPE) as parent:
        assert parent.stdout.readline() == b"watching\n"
        family = psutil.Process(parent.pid).children()
        assert alive(family)
        parent.kill()
    until(lambda: not alive(family))


def test_a_signal_with_no_name_is_given_by_its_number():
    assert describe_exit(-signal.SIGRTMIN - 1).endswith(f"signal {signal.SIGRTMIN + 1}")
