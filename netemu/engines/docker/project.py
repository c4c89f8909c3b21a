"""One run's Compose project: building its image, starting it, and noticing containers exit."""

import secrets
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from typing import NamedTuple

from netemu.engines.child import Child
from netemu.engines.docker.client import Answer, Call, DockerError, docker, last_line, never
from netemu.engines.docker.image import Image
from netemu.engines.docker.janitor import COMPOSE_FILE
from netemu.engines.interface import NodeExit, Supervisor
from netemu.engines.launchers.folder import private_folder

# All in seconds.
_POLL_EVERY = 1.0
_LOG_LIMIT = 2.0  # for a dead container's last words, while the coordinator waits
_BUILD_LIMIT = 3600.0  # it may download PyTorch
_UP_LIMIT = 900.0  # Docker starts a container or two a second, and memory holds hundreds
_CLEANUP_WAIT = 60.0  # after which the janitor carries on alone


class _Exited(NamedTuple):
    container: str
    status: str


class Project(Supervisor):
    """`folder` is private, and holds the compose file and whatever the containers mount."""

    def __init__(self) -> None:
        self.name = f"netemu-{secrets.token_hex(4)}"
        self.folder = private_folder()
        self._janitor = Child("netemu.engines.docker.janitor:main", self.name, str(self.folder))
        self._agents: dict[str, int] = {}  # by service
        self._exited: set[str] = set()  # services
        self._starting: Call | None = None
        self._listing: Call | None = None
        self._next_poll = 0.0

    def build(self, image: Image, tag: str, stopping: Callable[[], bool] = never) -> None:
        """Build the image under this name, unless `stopping` comes true first."""
        context = self.folder / "image"
        image.write_context(context)
        options = "--force-rm", f"--build-arg=BASE={image.base}", f"--tag={tag}"
        with closing(self._call(["build", *options, str(context)], _BUILD_LIMIT)) as call:
            _require_success("build", call.wait(stopping))

    def up(self, compose_text: str, services: Sequence[str], stopping: Callable[[], bool]) -> None:
        """Start the containers. `services` are the agents', in order.

        If `stopping` comes true it returns, but lets the command go on. Were that cut short,
        containers could appear after the janitor had been.
        """
        self._agents = {service: agent for agent, service in enumerate(services)}
        file = self.folder / COMPOSE_FILE
        file.write_text(compose_text, encoding="utf-8")
        options = "--project-name", self.name, "--file", str(file)
        self._starting = self._call(["compose", *options, "up", "--detach"], _UP_LIMIT)
        _require_success("compose", self._starting.wait(stopping))

    def exits(self) -> Iterator[NodeExit]:
        """Raise DockerError if the observer's relay has exited."""
        for service, exited in sorted(self._newly_exited().items()):
            cause = f"container exited with status {exited.status}"
            with suppress(DockerError):
                log = docker("logs", "--tail=1", exited.container, limit=_LOG_LIMIT)
                if log.err.strip():
                    cause += f": {last_line(log.err)}"
            if service not in self._agents:
                raise DockerError(f"the observer's {cause}")
            yield NodeExit(self._agents[service], f"its {cause}")

    def close(self) -> None:
        """Have the janitor remove everything, and wait a while for that."""
        self._stop_listing()
        try:
            if not self._janitor.release(_CLEANUP_WAIT):
                print(f"netemu: Docker is still removing {self.name}", file=sys.stderr)
        except KeyboardInterrupt:
            return  # the janitor carries on alone
        if self._starting:
            self._starting.close()

    def _call(self, arguments: list[str], limit: float) -> Call:
        """The command holds the janitor's pipe open too, so the janitor waits for it."""
        return Call(arguments, limit, pass_fds=[self._janitor.pipe.fileno()])

    def _newly_exited(self) -> dict[str, _Exited]:
        """By service. The list is asked for in one call, and read in a later one."""
        if self._listing is None:
            if time.monotonic() >= self._next_poll:
                self._listing = Call(_list_exited(self.name))
            return {}
        try:
            answer = self._listing.poll()
        except DockerError:  # containers outlive a hung daemon, and their connections tell of them
            self._stop_listing()
            return {}
        if answer is None:
            return {}
        self._stop_listing()
        exited = {}
        for line in answer.out.splitlines():
            container, service, _, status, *_ = line.split()  # "... Exited (137) 1 second ago"
            exited[service] = _Exited(container, status.strip("()"))
        known, self._exited = self._exited, set(exited)
        return {service: exited[service] for service in exited.keys() - known}

    def _stop_listing(self) -> None:
        if self._listing:
            self._listing.close()
        self._listing = None
        self._next_poll = time.monotonic() + _POLL_EVERY


def _list_exited(project: str) -> list[str]:
    return [
        "ps",
        "--filter=status=exited",
        f"--filter=label=com.docker.compose.project={project}",
        '--format={{.ID}} {{.Label "com.docker.compose.service"}} {{.Status}}',
    ]


def _require_success(command: str, answer: Answer | None) -> None:
    if answer and answer.status:
        said = answer.out + answer.err
        raise DockerError(f"`docker {command}` failed: {last_line(said)}") from DockerError(said)
