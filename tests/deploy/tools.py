"""Commands in the background, and what the deployment tests ask of them."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np

import netemu

ROOT = Path(__file__).parents[2]
LOSSY = {"loss": 0.1, "latency": "20ms", "jitter": "5ms", "l2": 0.1, "iterations": 300}

_HELPER = "def descend(x, step, direction):\n    return x - step * direction\n"
_OWN = """
import numpy as np
from netemu import protocol
from own_helper import descend

@protocol(tolerates_loss=True)
async def drift(node):
    x = node.x0
    while True:
        x = await node.average(descend(x, node.step(0), node.gradient(x)))
        yield x

def robust(x, features, labels):
    error = features @ x - labels
    return np.mean(np.sqrt(1 + error**2)), features.T @ (error / np.sqrt(1 + error**2)) / len(error)
"""


class Shell:
    """It starts commands in one folder, and ends those that are still running."""

    def __init__(self, folder):
        self.folder = folder
        self.started = []

    def start(self, *command, env=None):
        process = subprocess.Popen(
            list(map(str, command)),
            cwd=self.folder,
            env=os.environ | (env or {}),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )
        self.started.append(process)
        return process

    def netemu(self, *arguments, within=(), env=None):
        return self.start(*within, sys.executable, "-m", "netemu", *arguments, env=env)

    def summary(self, out="run"):
        return json.loads((self.folder / out / "summary.json").read_text())

    def x(self, path="run/final.npz"):
        with np.load(self.folder / path) as arrays:
            return arrays["x"]

    def has_event(self, text):
        return text in (self.folder / "run/events.csv").read_text()

    def await_rows(self, process, count=3, out="run"):
        path = self.folder / out / "metrics.csv"

        def enough():
            assert process.poll() is None, process.communicate()
            return path.exists() and len(path.read_text().splitlines()) > count

        until(enough)

    def write_own_code(self):
        """A protocol and an objective that need the module beside them, and their settings."""
        (folder := self.folder / "code").mkdir()
        (folder / "own_helper.py").write_text(_HELPER)
        (folder / "own.py").write_text(_OWN)
        code = {"protocol": f"{folder}/own.py:drift", "problem": f"{folder}/own.py:robust"}
        return code | {"step": 0.05}

    def close(self):
        for process in self.started:
            process.kill()
            process.wait()
            process.stdout.close()


def flags(**settings):
    return [f"--{key}={value}" for key, value in settings.items()]


def ends(process, status=0):
    """What it printed."""
    said = process.communicate()[0]
    assert process.returncode == status, said
    return said


def until(condition, limit=150):
    deadline = time.monotonic() + limit
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)
    return value


def await_listener(address):
    host, port = address.split(":")

    def listening():
        with socket.socket() as probe:
            return not probe.connect_ex((host, int(port)))

    until(listening)


def output(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def on_processes(**settings):
    return netemu.run(engine="processes", **settings).x


def free_ports(count):
    with ExitStack() as stack:
        servers = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [server.getsockname()[1] for server in servers]
