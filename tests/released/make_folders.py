"""Write tests/released/folders with netemu 0.1.0, as its users would have.

The folders stand for what users already have on disk, so never write them with a later netemu.
In Python 3.11, with PyTorch and netemu's dependencies:

    mkdir release && git archive 514290c netemu | tar -x -C release
    PYTHONPATH=release python tests/released/make_folders.py
"""

import contextlib
import importlib.util
import shutil
import sys
from itertools import count
from pathlib import Path

import networkx as nx
import numpy as np
from torch import nn

import netemu
from netemu import InputError, Interrupted, Node, Result, Sweep, Vector, load, theory
from netemu.protocols import PROTOCOLS, dgd, ss_dsgt
from netemu.testing import assert_reaches_optimum

SMALL = {"engine": "sim", "topology": "cycle:4", "iterations": 20, "step": 0.1}
X = np.random.default_rng(0).normal(size=(24, 3))
Y = (X[:, 0] > 0).astype(int)
results = []  # also a package of the release, which cloudpickle therefore names in a pickle


@netemu.protocol(tolerates_loss=True, matrix="W")
async def tracking(node: Node, damping: float = 1.0, scale: Vector | None = None):
    """It names everything public that a user's code could, so that its pickle does too."""
    public = (Result, Sweep, Interrupted, load, assert_reaches_optimum, PROTOCOLS, results)
    if not all(map(callable, (*public[:5], netemu.run, netemu.sweep, netemu.testing.run))):
        raise InputError("a public name is missing")
    step = damping * node.step(0) / theory.gossips("cycle:4")
    x: netemu.Vector = node.x0
    y = g = node.gradient(x)
    while True:
        x, y = await node.exchange(average=x - step * scale * y, conserve=y)
        g, previous = node.gradient(x), g
        y = y + g - previous
        yield x


@netemu.protocol(tolerates_loss=True, matrix="W")
async def wrapping(node: netemu.Node):
    async for x in ss_dsgt(node, probability=0.5):
        yield x


@netemu.protocol
async def descent(node):
    x = node.x0
    for k in count():
        x = await node.average(x - node.step(k) * node.gradient(x))
        yield x


def squares(x: Vector, features, labels):
    residuals = features @ x - labels
    return residuals @ residuals / (2 * len(labels)), residuals @ features / len(labels)


def near(earlier: Result):
    """An objective that has captured a whole result."""

    def pull(x, agent):
        gap = x - earlier.x[agent]
        return gap @ gap / 2, gap

    return pull


def network():
    return nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 2))


def run(out, **settings):
    return netemu.run(out=out, **SMALL | settings)


def write_folders():
    plain = run("plain", topology="ring:4", target=0.5)
    run("dgd", protocol="dgd", topology="star:4")
    run("from-memory", topology=nx.cycle_graph(4), data=(X, Y), test=(X[:6], Y[:6]), batch=4)
    run("continued", topology="ring:4", start=plain)
    faults = [
        {"kind": "crash", "nodes": [3], "at": "5ms"},
        {"kind": "degrade", "links": ["0->1"], "at": "2ms", "until": "9ms", "loss": 0.5},
    ]
    run("faults", loss=0.1, latency="1ms", faults=faults, iterations=150)
    run("traced", topology="ring:2", iterations=3, trace=True)
    options = {"damping": 0.9, "scale": np.full(10, 2.0)}
    run("pickled-protocol", protocol={"name": tracking, **options})
    run("pickled-wrapper", protocol=wrapping)
    run("pickled-built-in", protocol=dgd, topology="star:4")
    run("pickled-objective", problem=squares, data=(X, Y), convex=True)
    run("pickled-result", problem=near(netemu.run(**SMALL)), parameters=10)
    run("torch-function", problem=network, data=(X, Y))
    run("torch-module", problem=network(), data=(X, Y), batch=4)
    vary = {"protocol": ["dgd", descent], "step": [0.05, 0.1]}
    settings = {"topology": "star:4", "iterations": 10, "target": 0.5}
    netemu.sweep(vary=vary, best_of="step", out="sweep", jobs=1, **settings)


def forget_source_paths():
    """cloudpickle stores a function's __file__, which is a path on the machine that made it."""
    for name, module in list(sys.modules.items()):
        if name == "__main__" or name.startswith("netemu.protocols."):
            del module.__file__


if __name__ == "__main__":
    if importlib.util.find_spec("netemu.host") is None or sys.version_info[:2] != (3, 11):
        sys.exit("this needs netemu 0.1.0 and Python 3.11; see the top of the file")
    folders = Path(__file__).absolute().with_name("folders")
    shutil.rmtree(folders, ignore_errors=True)
    folders.mkdir()
    forget_source_paths()
    with contextlib.chdir(folders):
        write_folders()
