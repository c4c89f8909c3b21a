import os
import shutil
from contextlib import closing

import pytest

from netemu import InputError
from netemu.engines.docker.client import has_image, require_docker
from netemu.engines.docker.image import node_image
from netemu.engines.docker.project import Project
from tests.deploy.namespaces import Namespaces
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
def namespaces():
    if os.getuid() or not (shutil.which("ip") and shutil.which("iptables")):
        pytest.skip("needs root, iproute2 and iptables, for network namespaces")
    with closing(Namespaces()) as made:
        yield made


@pytest.fixture
def machines(namespaces):
    """Three network namespaces on one bridge, with no route out: {address: command prefix}."""
    namespaces.add(3)
    return namespaces.hosts
