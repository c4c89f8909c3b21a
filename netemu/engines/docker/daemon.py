"""The Docker daemons that cannot share files and a socket with the compose engine."""

import sys

from netemu.engines.docker.client import DockerError, docker
from netemu.errors import InputError

_FACTS = "{{.OperatingSystem}} {{.DockerRootDir}} {{.SecurityOptions}}"
_BY_HAND = "use `netemu bundle` and `docker compose up`, or --engine processes"


def require_usable_daemon() -> None:
    """Raise InputError with the reason, before an image is built in vain."""
    try:
        facts = docker("info", f"--format={_FACTS}").out
    except DockerError as error:
        raise InputError(f"the compose engine cannot reach Docker: {error}") from None
    if "Docker Desktop" in facts or sys.platform != "linux":
        raise InputError(
            "the compose engine mounts a Unix socket, which cannot reach into a virtual machine "
            f"such as Docker Desktop's; {_BY_HAND}"
        )
    if "/var/snap/docker/" in facts:
        raise InputError(
            "Docker's snap sees no temporary folder, and starts no container that gives up its "
            "privileges; install Docker from apt, or use --engine processes"
        )
    if "name=rootless" in facts:
        raise InputError(
            "under rootless Docker, containers cannot read the launcher's private files; "
            "use the system's daemon, or --engine processes"
        )
