"""Faults by hand, through the commands, in containers and on Ray."""

import signal

import numpy as np
import pytest

import netemu
from tests.deploy.test_ray import ray
from tests.live.commands import command
from tests.shell import ends, flags, until

__all__ = ["ray"]
pytestmark = pytest.mark.deploy

RIDGE = 0.5


def crash_by_hand(shell, engine, within=()):
    """Crash two of four agents, bring one back, and replay that."""
    rng = np.random.default_rng(0)
    features, labels = rng.normal(size=(4, 10, 3)), rng.normal(size=(4, 10))
    np.savez(shell.folder / "data.npz", X=features.reshape(40, 3), y=labels.ravel())
    rows, values = features[:3].reshape(30, 3), labels[:3].ravel()
    optimum = np.linalg.solve(rows.T @ rows / 30 + RIDGE * np.eye(3), rows.T @ values / 30)
    problem = flags(problem="least-squares", data="data.npz", split="order", l2=RIDGE)
    problem += ["--set=intercept=false", "--set=standardize=false"]
    settings = flags(engine=engine, topology="complete:4", clock="wall", duration="1h", out="run")
    launcher = shell.netemu("run", *settings, *problem, within=within)
    shell.await_rows(launcher, 1)

    assert "crash 2, 3" in command("inject", shell.folder / "run", "crash", "--nodes", "2,3")
    with pytest.raises(netemu.InputError, match=r"^crash: complete:4 has no agent '9'; .* 0 to 3$"):
        command("inject", shell.folder / "run", "crash", "--nodes", "9")
    assert "crash 2" in command("heal", shell.folder / "run", "--nodes", "2")

    def converged():
        return shell.has_event("restart") and np.abs(shell.x()[:3] - optimum).max() < 1e-9

    until(converged)
    launcher.send_signal(signal.SIGINT)
    ends(launcher, 130)
    live = netemu.load(shell.folder / "run")
    replay = netemu.run(shell.folder / "run/scenario.toml", engine="sim")
    for result in (live, replay):
        assert (result.summary["verdict"], result.summary["missing"]) == ("converged", ["3"])
        assert np.abs(result.x[:3] - optimum).max() < 1e-8


def test_in_containers(image, shell):
    crash_by_hand(shell, "compose")
    assert ends(shell.netemu("heal", "run"), 2).startswith("netemu: the run in run has ended")


def test_on_ray(ray, machines, shell):
    crash_by_hand(shell, "ray", within=next(iter(machines.values())))
