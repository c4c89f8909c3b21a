"""What the deployment tests share: settings, code of a user's own, and ports."""

import socket
import subprocess
from contextlib import ExitStack
from pathlib import Path

import netemu
from tests.shell import until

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


def write_own_code(shell):
    """A protocol and an objective that need the module beside them, and their settings."""
    (folder := shell.folder / "code").mkdir()
    (folder / "own_helper.py").write_text(_HELPER)
    (folder / "own.py").write_text(_OWN)
    code = {"protocol": f"{folder}/own.py:drift", "problem": f"{folder}/own.py:robust"}
    return code | {"step": 0.05}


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
