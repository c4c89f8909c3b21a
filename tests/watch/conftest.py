import pytest

import netemu
from netemu.watch.server import PageServer
from tests.shell import shell  # noqa: F401


@pytest.fixture(scope="session")
def faulty(tmp_path_factory):
    """The folder of a finished run, with every state of an agent and of a link at its end."""
    out = tmp_path_factory.mktemp("faulty")
    faults = [
        {"kind": "crash", "nodes": [1], "at": "10ms"},
        {"kind": "pause", "nodes": [2], "at": "20ms"},
        {"kind": "slow", "nodes": [3], "factor": 2},
        {"kind": "cut", "links": ["4->5"]},
        {"kind": "degrade", "links": ["5->0"], "loss": 0.5},
        {"kind": "crash", "nodes": [0], "at": "1ms", "until": "3ms"},
        {"kind": "crash", "nodes": [4], "at": "1h"},
    ]
    netemu.run(engine="sim", topology="complete:6", step=0.3, iterations=80, faults=faults, out=out)
    return out


@pytest.fixture
def server(faulty):
    with PageServer() as server:
        server.show(faulty)
        yield server
