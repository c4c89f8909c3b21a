"""Calling the `docker` command. A daemon can hang, so every call has a time limit."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from typing import IO, NamedTuple

from netemu.errors import InputError

QUERY_LIMIT = 30.0  # seconds for a question that a sound daemon answers at once
_INSTEAD = "or use --engine processes"
_LOOK_EVERY = 0.05  # seconds between looks at whether to stop


class DockerError(RuntimeError):
    """A docker command failed, or ran out of time. The message ends with its last words."""


class Answer(NamedTuple):
    """What a docker command left: its exit status, standard output and standard error."""

    status: int
    out: str
    err: str


def never() -> bool:
    """The `stopping` of a caller that only KeyboardInterrupt can stop."""
    return False


class Call:
    """A docker command in the background, with `limit` seconds. It inherits `pass_fds`."""

    def __init__(
        self, arguments: Sequence[str], limit: float = QUERY_LIMIT, pass_fds: Sequence[int] = ()
    ) -> None:
        self._name = arguments[0]
        self._limit = limit
        self._deadline = time.monotonic() + limit
        # Files, since a pipe that nobody is reading would block the command.
        self._out = tempfile.TemporaryFile()  # noqa: SIM115
        self._err = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = subprocess.Popen(
            ["docker", *arguments],
            stdin=subprocess.DEVNULL,
            stdout=self._out,
            stderr=self._err,
            pass_fds=pass_fds,
            start_new_session=True,  # out of reach of Ctrl-C
        )

    def poll(self) -> Answer | None:
        """The answer, or None while it is running. Raise DockerError once its time is up."""
        status = self._process.poll()
        if status is not None:
            return Answer(status, _text(self._out), _text(self._err))
        if time.monotonic() > self._deadline:
            raise DockerError(f"`docker {self._name}` did not end within {self._limit:g} s")
        return None

    def wait(self, stopping: Callable[[], bool] = never) -> Answer | None:
        """As `poll`, but None only if `stopping` comes true first."""
        while True:
            answer = self.poll()
            if answer or stopping():
                return answer
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_LOOK_EVERY)

    def close(self) -> None:
        """Kill the command if it is still running, and its plugin, such as Compose, with it."""
        if self._process.poll() is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
        self._out.close()
        self._err.close()


def docker(*arguments: str, limit: float = QUERY_LIMIT) -> Answer:
    """Run a command to its end. Raise DockerError only if it runs out of time."""
    with closing(Call(arguments, limit)) as call:
        answer = call.wait()
    assert answer
    return answer


def require_docker() -> None:
    """Raise InputError unless Docker and Compose are installed, and the daemon answers."""
    if not shutil.which("docker"):
        raise InputError(f"the compose engine needs Docker; install it, {_INSTEAD}")
    try:
        if docker("compose", "version", limit=QUERY_LIMIT).status:
            raise InputError(f"the compose engine needs Compose v2; install it, {_INSTEAD}")
        answer = docker("version", limit=QUERY_LIMIT)
        if answer.status:
            raise DockerError(last_line(answer.err))
    except DockerError as error:
        raise InputError(f"the compose engine cannot reach Docker: {error}") from None


def has_image(tag: str, stopping: Callable[[], bool] = never) -> bool:
    """Whether the daemon has it. False if `stopping` comes true before the answer."""
    with closing(Call(["image", "inspect", "--", tag])) as call:
        answer = call.wait(stopping)
    return answer is not None and answer.status == 0


def last_line(text: str) -> str:
    """Where a command usually says what went wrong."""
    _, _, line = text.strip().rpartition("\n")
    return line.strip()


def _text(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read().decode(errors="replace")
