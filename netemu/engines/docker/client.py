"""Calling the `docker` command."""

import shutil
import subprocess

from netemu.errors import InputError

_INSTEAD = "or use --engine processes"


class DockerError(RuntimeError):
    """A docker command failed. The message ends with its last words."""


def require_docker() -> None:
    if not shutil.which("docker"):
        raise InputError(f"the compose engine needs Docker; install it, {_INSTEAD}")
    if docker("compose", "version").returncode:
        raise InputError(f"the compose engine needs Compose v2; install it, {_INSTEAD}")
    if (answer := docker("version")).returncode:
        raise InputError(f"the compose engine cannot reach Docker: {last_line(answer.stderr)}")


def has_image(tag: str) -> bool:
    return not docker("image", "inspect", "--", tag).returncode


def docker(*arguments: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        ["docker", *arguments],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        start_new_session=True,
    )


def last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2].strip()
