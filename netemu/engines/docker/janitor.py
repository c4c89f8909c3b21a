"""The helper process that removes a run's containers and folder, however the launcher ends."""

import shutil
import signal
import sys
from pathlib import Path

from netemu.engines.child import Pipe, wait_for_any
from netemu.engines.docker.client import DockerError, docker, last_line

COMPOSE_FILE = "compose.yaml"
_DOWN_LIMIT = 600.0  # seconds to remove hundreds of containers
_IDLE = 60.0  # seconds that it sleeps at a time; the pipe's closing wakes it


def main(pipe: Pipe, project: str, folder: str) -> None:
    """The entry of the `Child`. Its work begins when the pipe closes."""
    # A service manager signals every process at once, and this one must outlive the launcher.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    while not pipe.closed:
        wait_for_any([pipe], _IDLE)
        pipe.receive()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    file = Path(folder, COMPOSE_FILE)
    try:
        if file.exists():
            _down(project, file)
    except DockerError as error:
        print(f"netemu: the containers of {project} may be left: {error}", file=sys.stderr)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _down(project: str, file: Path) -> None:
    options = "--project-name", project, "--file", str(file)
    answer = docker("compose", *options, "down", "--timeout", "0", limit=_DOWN_LIMIT)
    if answer.status:
        raise DockerError(last_line(answer.err))
