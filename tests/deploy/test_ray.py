"""The ray engine, on a cluster in network namespaces that have no route out."""

import secrets
import sys
import tempfile
from importlib.util import find_spec

import numpy as np
import psutil
import pytest

from tests.deploy.tools import LOSSY, write_own_code
from tests.shell import ends, flags, until

pytestmark = pytest.mark.deploy


@pytest.fixture
def ray(machines, monkeypatch):
    if not find_spec("ray"):
        pytest.skip("needs Ray: pip install '.[ray]'")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as temp:
        monkeypatch.setenv("RAY_TMPDIR", temp)
        monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        monkeypatch.setenv("RAY_AUTH_MODE", "token")
        monkeypatch.setenv("RAY_AUTH_TOKEN", secrets.token_hex(32))
        monkeypatch.delenv("RAY_ADDRESS", raising=False)
        yield


def start_cluster(shell, machines):
    """Two Ray nodes. Return the head's address."""
    head, worker, _ = machines
    roles = {head: ["--head", "--include-dashboard=false"], worker: [f"--address={head}:6379"]}
    for address, role in roles.items():
        command = sys.executable, "-m", "ray.scripts.scripts", "start", *role, "--num-cpus=1"
        options = f"--node-ip-address={address}", f"--object-store-memory={10**8}"
        ends(shell.start(*machines[address], *command, *options))
    return f"{head}:6379"


def test_two_ray_nodes_give_the_bits_of_processes(ray, machines, shell, monkeypatch):
    monkeypatch.setenv("RAY_ADDRESS", start_cluster(shell, machines))
    (head, on_head), (worker, on_worker), _ = machines.items()
    common = LOSSY | {"topology": "ring:8", "iterations": 1500}
    own = LOSSY | {"topology": "ring:2"} | write_own_code(shell)
    for out, settings in (("common", common), ("own", own)):
        run = shell.netemu("run", *flags(engine="ray", out=out, **settings), within=on_head)
        if settings is common:
            shell.await_rows(run, 1, out)
            for within, address in ((on_head, head), (on_worker, worker)):
                listening = ends(shell.start(*within, "ss", "-Hltnp", "src", address))
                assert listening.count("ray::Agent") >= 4
        ends(run)
        ends(shell.netemu("run", *flags(engine="processes", out=f"{out}-local", **settings)))
        assert shell.summary(out)["messages_lost"] > 0
        assert np.array_equal(shell.x(f"{out}/final.npz"), shell.x(f"{out}-local/final.npz"))
        until(lambda: "ray::Agent" not in ends(shell.start(*on_worker, "ss", "-Htnpa")))


def test_with_no_cluster_it_starts_one_names_a_dead_actor_and_ends_it(ray, machines, shell):
    within = next(iter(machines.values()))
    settings = flags(engine="ray", topology="ring:2", out="run", iterations=10**8, step=0.1)
    shell.await_rows(run := shell.netemu("run", *settings, within=within), 1)
    children = psutil.Process(run.pid).children(recursive=True)
    next(child for child in children if child.name().startswith("ray::Agent")).kill()
    ends(run, 1)
    assert "its actor failed" in shell.summary()["reason"]
    until(lambda: not ends(shell.start("ip", "netns", "pids", within[-1])))
