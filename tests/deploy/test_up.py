"""`docker compose up` by hand, and the image that is built on the way."""

import os
import secrets
import shutil
import sys

import numpy as np
import pytest

import netemu
from netemu.engines.docker.image import node_image
from tests.deploy.tools import LOSSY, ROOT, on_processes, output
from tests.shell import ends, flags

pytestmark = pytest.mark.deploy
_IN_A_CLONE = ".dockerignore docker-compose.yml pyproject.toml README.md netemu nodes scenarios"


@pytest.fixture
def up(shell, base_image, monkeypatch):
    """It builds under a tag of its own, and returns the one run that `up` then wrote."""
    name = f"netemu-test-{secrets.token_hex(3)}"
    monkeypatch.setenv("NETEMU_BASE_IMAGE", base_image)
    monkeypatch.setenv("NETEMU_IMAGE", name)

    def up(folder):
        compose = "docker", "compose", "--project-directory", folder, "--project-name", name
        try:
            said = ends(shell.start(*compose, "up"))
            statuses = output(*compose, "ps", "--all", "--format={{.ExitCode}}").split()
        finally:
            ends(shell.start(*compose, "down", "--volumes", "--timeout=0"))
            ends(shell.start("docker", "image", "rm", "--force", name))
        assert set(statuses) == {"0"}, said
        (run,) = (folder / "runs").iterdir()
        return netemu.load(run)

    return up


@pytest.fixture
def clone(shell):
    (folder := shell.folder / "clone").mkdir()
    for name in _IN_A_CLONE.split():
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, folder / name)
    return folder


def test_in_a_clone_it_builds_runs_and_leaves_the_run_to_the_user(up, clone):
    user = os.getuid() or 1234
    os.chown(clone, user, -1)
    result = up(clone)
    assert (result.summary["verdict"], result.summary["agents"]) == ("converged", 6)
    assert result.summary["messages_lost"] > 0
    assert {path.stat().st_uid for path in (clone / "runs", *result.folder.iterdir())} == {user}


def test_a_bundle_made_from_the_wheel_builds_and_gives_the_bits_of_processes(up, clone, shell):
    site = shell.folder / "site"
    ends(shell.start(sys.executable, "-m", "pip", "install", "--no-deps", "--target", site, clone))
    shutil.rmtree(clone)
    settings = LOSSY | {"topology": "ring:3"}
    ends(shell.netemu("bundle", *flags(out="a $b", **settings), env={"PYTHONPATH": str(site)}))
    assert (shell.folder / "a $b/image/netemu/engines/docker/Dockerfile").exists()  # the wheel's
    assert np.array_equal(up(shell.folder / "a $b").x, on_processes(**settings))


def test_the_engine_builds_its_own_image(base_image, monkeypatch):
    monkeypatch.setenv("NETEMU_BASE_IMAGE", base_image)
    monkeypatch.delenv("NETEMU_IMAGE", raising=False)
    tag = node_image().tag
    try:
        assert netemu.run(engine="compose", topology="ring:2", **LOSSY).summary["distance"] < 1e-6
        assert output("docker", "inspect", "--format={{.Config.User}}", tag) == "65532:65532\n"
    finally:
        output("docker", "image", "rm", "--force", tag)
