import os
import secrets
import shutil
import signal
from contextlib import closing, suppress

import pytest

from netemu import InputError
from netemu.engines.docker.client import has_image, require_docker
from netemu.engines.docker.image import node_image
from netemu.engines.docker.project import Project
from tests.deploy.tools import output
from tests.deploy.trio import Trio
from tests.shell import shell

__all__ = ["shell"]


@pytest.fixture
def trio(shell):
    return Trio(shell)


@pytest.fixture(scope="session")
def docker():
    try:
        require_docker()
    except InputError as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def base_image(docker):
    if not has_image(base := os.environ.get("NETEMU_BASE_IMAGE", "netemu:test-base")):
        pytest.skip("needs a base image: run `make test-image`, or set NETEMU_BASE_IMAGE")
    return base


@pytest.fixture(scope="session")
def ready_image(docker, request):
    """NETEMU_IMAGE, or else netemu:test, brought up to date with the code under test."""
    if ready := os.environ.get("NETEMU_IMAGE"):
        return ready
    with pytest.MonkeyPatch.context() as patch, closing(Project()) as project:
        patch.setenv("NETEMU_BASE_IMAGE", request.getfixturevalue("base_image"))
        project.build(node_image(), "netemu:test")
    return "netemu:test"


@pytest.fixture
def image(ready_image, monkeypatch):
    monkeypatch.setenv("NETEMU_IMAGE", ready_image)
    return ready_image


@pytest.fixture
def machines():
    """Three network namespaces on one bridge, with no route out: {address: command prefix}."""
    if os.getuid() or not shutil.which("ip"):
        pytest.skip("needs root and iproute2, for network namespaces")
    hub = f"netemu-{secrets.token_hex(3)}"
    spaces = {f"10.77.0.{k}": f"{hub}-{k}" for k in (1, 2, 3)}
    made = []
    try:
        for space in (hub, *spaces.values()):
            output("ip", "netns", "add", space)
            made.append(space)
        _ip(hub, "link add hub up type bridge")
        for k, (address, space) in enumerate(spaces.items()):
            _ip(hub, f"link add port{k} up master hub type veth peer name eth0 netns {space}")
            _ip(space, f"address add {address}/24 dev eth0", "link set eth0 up", "link set lo up")
        yield {address: ("ip", "netns", "exec", space) for address, space in spaces.items()}
    finally:
        for space in made:
            for pid in output("ip", "netns", "pids", space).split():
                with suppress(ProcessLookupError):
                    os.kill(int(pid), signal.SIGKILL)
            output("ip", "netns", "delete", space)


def _ip(space, *commands):
    for command in commands:
        output("ip", "-n", space, *command.split())
