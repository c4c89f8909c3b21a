import subprocess
import sys
import warnings
from contextlib import suppress

import pytest

import netemu

QUICK = {"engine": "sim", "topology": "cycle:4", "step": 0.5, "iterations": 30}
NAMES = ["<script>alert(1)</script>", '"><img src=missing.png>', "$x^$ {{ 7*7 }}", "東京"]


@netemu.protocol(tolerates_loss=True)
async def breaks(node, after=0):
    x = node.x0
    for _ in range(after):
        x = await node.average(x - node.step(0) * node.gradient(x))
        yield x
    raise ValueError("<b>no more</b>")


@netemu.protocol(tolerates_loss=True)
async def presses_ctrl_c(node):
    x = node.x0
    for _ in range(12):
        x = await node.average(x - node.step(0) * node.gradient(x))
        yield x
    raise KeyboardInterrupt


SETTINGS = {
    "converged": {"iterations": 100, "l2": 0.5},
    "faulty": {
        "iterations": 100,
        "latency": "5ms",
        "links": {"override": [{"links": ["2->3"], "loss": 0.4}]},
        "faults": [{"kind": "pause", "nodes": [1], "at": "100ms", "until": "200ms"}],
    },
    "split": {"iterations": 100, "faults": [{"kind": "partition", "nodes": [0, 1], "at": "9ms"}]},
    "dead": {"faults": [{"kind": "crash", "nodes": [2], "at": "9ms"}]},
    "diverged": {"step": 1e6, "problem": "least-squares"},
    "failed": {"protocol": breaks, "set": {"protocol.after": 20}},
    "interrupted": {"protocol": presses_ctrl_c},
    "alone": {"topology": "ring:1"},
    "mlp": {"problem": "mlp", "hidden": [4], "step": 0.05},
    "crowd": {"topology": "cycle:1000", "protocol": "dgd", "iterations": 2, "latency": "1ms"},
}


@pytest.fixture(scope="session")
def names():
    return NAMES


@pytest.fixture(scope="session")
def runs(tmp_path_factory):
    """The folder of a run of each kind, made when first asked for."""
    root = tmp_path_factory.mktemp("runs")

    def folder(kind):
        if (out := root / kind).exists():
            return out
        graph = root / "graph.csv"
        quoted = ['"' + name.replace('"', '""') + '"' for name in NAMES]
        edges = [f"{quoted[i - 1]},{name},{10 * i + 5}ms" for i, name in enumerate(quoted)]
        graph.write_text("\n".join(["sender,receiver,latency", *edges]), encoding="utf-8")
        settings = {"topology": graph} if kind == "named" else SETTINGS[kind]
        with warnings.catch_warnings(action="ignore"), suppress(netemu.Interrupted):
            netemu.run(**QUICK | settings, out=out)
        graph.unlink()
        return out

    return folder


@pytest.fixture(scope="session")
def command():
    def run(*words, cwd=None):
        line = [sys.executable, "-m", "netemu", *map(str, words)]
        return subprocess.run(line, capture_output=True, text=True, cwd=cwd, check=False)

    return run
