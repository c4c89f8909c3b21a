"""The compose engine, in real containers."""

import json
import os
import signal
import sys

import numpy as np
import psutil
import pytest

import netemu
from netemu.prepare import make_plan
from netemu.scenario.load import load_scenario
from tests.deploy.tools import LOSSY, on_processes, output, write_own_code
from tests.shell import ends, flags, until

pytestmark = pytest.mark.deploy
ENDLESS = {"topology": "ring:3", "iterations": 10**8, "step": 0.1}
WALL = {"topology": "cycle:4", "clock": "wall", "l2": 0.1, "split": "label"}


class Run:
    """A launcher whose containers have begun to work."""

    def __init__(self, shell, rows=1, **settings):
        self.launcher = shell.netemu("run", *flags(engine="compose", out="run", **settings))
        shell.await_rows(self.launcher, rows)
        children = psutil.Process(self.launcher.pid).children()
        (janitor,) = [child for child in children if child.name() != "docker"]
        *_, self.project, self.folder, _pipe = janitor.cmdline()
        self.network = f"{self.project}_default"

    def container(self, agent):
        return f"{self.project}-agent-{agent}-1"

    def containers(self):
        return self._listed("container", "--all")

    def leftovers(self):
        return self.containers() or self._listed("network") or os.path.lexists(self.folder)

    def _listed(self, kind, *more):
        label = f"--filter=label=com.docker.compose.project={self.project}"
        return output("docker", kind, "ls", "--quiet", label, *more).split()


def test_eight_containers_give_the_bits_of_processes(image, shell):
    settings = LOSSY | {"topology": "ring:8", "iterations": 1500}
    run = Run(shell, **settings)
    assert len(run.containers()) == 8 + 1
    ends(run.launcher)
    assert shell.summary()["messages_lost"] > 0
    assert np.array_equal(shell.x(), on_processes(**settings))
    assert not run.leftovers()


def test_functions_of_a_module_that_the_image_lacks(image, shell, monkeypatch):
    write_own_code(shell)
    monkeypatch.syspath_prepend(shell.folder / "code")
    own = __import__("own")
    settings = LOSSY | {"topology": "ring:2", "protocol": own.drift, "problem": own.robust}
    result = netemu.run(engine="compose", step=0.05, **settings)
    assert np.array_equal(result.x, on_processes(step=0.05, **settings))
    del sys.modules["own"], sys.modules["own_helper"]


# It prints which of the given byte strings are in any file, memory aside, that it can read.
_SEARCH = """
import os, sys
wanted, found = [bytes.fromhex(text) for text in sys.argv[1:]], set()
for folder, folders, files in os.walk("/"):
    if folder == "/":
        folders[:] = set(folders) - {"proc", "sys", "dev", "usr", "wheels"}
    for path in (os.path.join(folder, name) for name in files):
        if os.path.isfile(path) and os.access(path, os.R_OK):
            content = open(path, "rb").read()
            found |= {k for k, text in enumerate(wanted) if text in content}
print(sorted(found))
"""


def test_twenty_containers_train_on_a9a_and_each_sees_only_its_own_rows(image, shell, shared):
    settings = {"data": shared / "datasets/a9a", "topology": "exponential:20"}
    run = Run(shell, iterations=10**8, **settings)  # it must not end under the search
    objectives = make_plan(load_scenario(None, settings | {"step": 0.1})).problem.objectives
    marks = [_some_rows(objective.loss.features).hex() for objective in objectives]
    search = shell.start("docker", "exec", run.container(7), "python", "-c", _SEARCH, *marks)
    assert ends(search) == "[7]\n"
    containers = json.loads(output("docker", "inspect", *run.containers()))
    assert len(containers) == 20 + 1
    for container in containers:
        assert len(container["Mounts"]) == 1
        assert not container["HostConfig"]["PortBindings"]
        assert not container["Config"]["User"].startswith("0")
    assert json.loads(output("docker", "network", "inspect", run.network))[0]["Internal"]
    until(lambda: shell.summary()["iterations"] >= 1000)
    run.launcher.terminate()
    ends(run.launcher, 130)
    assert shell.summary()["distance"] < 1e-3


def _some_rows(features):
    return (features if isinstance(features, np.ndarray) else features.indices).tobytes("A")[:4000]


def test_after_docker_kill_the_survivors_reach_their_own_optimum(image, shell):
    run = Run(shell, 10, duration="12s", **WALL)
    output("docker", "kill", run.container(2))
    ends(run.launcher)
    assert shell.summary()["missing"] == ["2"]
    assert shell.has_event("container exited with status 137")
    problem = make_plan(load_scenario(None, WALL)).problem
    assert np.abs(shell.x()[[0, 1, 3]] - problem.optimum([0, 1, 3])).max() < 1e-6
    assert np.abs(problem.optimum() - problem.optimum([0, 1, 3])).max() > 1e-2


def test_after_a_disconnect_and_a_reconnect_all_reach_the_optimum(image, shell):
    run = Run(shell, 5, duration="30s", **WALL)
    output("docker", "network", "disconnect", run.network, run.container(1))
    until(lambda: shell.has_event("died"))
    output("docker", "network", "connect", run.network, run.container(1))
    ends(run.launcher)
    summary = shell.summary()
    assert shell.has_event("returned")
    assert summary["missing"] == []
    assert summary["distance"] < 1e-6


def test_on_the_virtual_clock_a_disconnect_fails_and_names_the_link(image, shell):
    run = Run(shell, **ENDLESS)
    output("docker", "network", "disconnect", run.network, run.container(1))
    ends(run.launcher, 1)
    assert "the link 0 → 1 broke" in shell.summary()["reason"]
    assert not run.leftovers()


def test_ctrl_c_leaves_a_summary_and_nothing_else(image, shell):
    run = Run(shell, **ENDLESS)
    os.killpg(run.launcher.pid, signal.SIGINT)
    ends(run.launcher, 130)
    assert shell.summary()["status"] == "interrupted"
    assert not run.leftovers()


def test_a_killed_launcher_leaves_nothing_for_long(image, shell):
    run = Run(shell, **ENDLESS)
    assert run.leftovers()
    os.killpg(run.launcher.pid, signal.SIGKILL)
    until(lambda: not run.leftovers())
