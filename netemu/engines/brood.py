"""The launcher's handle on the nursery and its agents. It imports nothing slow."""

import json
import os
import resource
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from netemu.engines.interface import Fleet
from netemu.threads import ONE_THREAD

_LONGEST_TEMP = 70  # an ipc path holds 107 characters
# Or glibc hands each long message's memory back, and the next one faults it in again.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**28)}
_MAIN = (
    "import sys; sys.path.insert(0, sys.argv[3]); from netemu.engines.nursery import main; main()"
)


class Brood(Fleet):
    def __init__(self) -> None:
        self.pids: dict[int, int] = {}
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
        self.folder = private_folder()
        self._line, theirs = socket.socketpair()
        self._unread = b""
        home = Path(__file__).parents[2]
        with theirs:
            self._nursery = subprocess.Popen(
                [sys.executable, "-Pu", "-c", _MAIN, str(theirs.fileno()), self.folder, home],
                stdin=subprocess.DEVNULL,
                stdout=2,  # what agents print must not get into a summary on standard output
                pass_fds=[theirs.fileno()],
                env=_KEEP_MEMORY | os.environ | ONE_THREAD,
                start_new_session=True,  # Ctrl-C is for the launcher, which ends the run in order
            )

    def order(self, *words: Any) -> None:
        with suppress(ConnectionError):  # `deaths` tells of a nursery that is gone
            self._line.sendall(json.dumps(words).encode() + b"\n")

    def kill(self, agent: int) -> bool:
        self.order("kill", agent)
        return True

    def revive(self, agent: int) -> None:
        self.order("spawn", agent)

    def deaths(self) -> Iterator[tuple[int, str]]:
        for event, agent, number in self._news():
            if event == "exited":
                error = self.folder / f"{agent}.error"
                yield agent, error.read_text() if error.exists() else describe_exit(number)
        if (status := self._nursery.poll()) is not None:
            raise ChildProcessError(f"the agents' parent process ended: {describe_exit(status)}")

    def _news(self) -> list[Any]:
        with suppress(BlockingIOError, ConnectionError):
            self._unread += self._line.recv(2**20, socket.MSG_DONTWAIT)
        *lines, self._unread = self._unread.split(b"\n")
        news = list(map(json.loads, lines))
        self.pids.update((agent, pid) for event, agent, pid in news if event == "spawned")
        return news

    def close(self) -> None:
        self._line.close()
        try:
            self._nursery.wait(2 if self.pids else 0)
        except subprocess.TimeoutExpired:
            self._nursery.kill()  # its agents die with it
            self._nursery.wait()
        shutil.rmtree(self.folder, ignore_errors=True)


def describe_exit(status: int) -> str:
    if status < 0:
        return f"its process was killed by {signal.Signals(-status).name}"
    return f"its process exited with status {status}"


def private_folder() -> Path:
    """A new one, whose path is short enough for the sockets in it."""
    short = len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_TEMP
    return Path(tempfile.mkdtemp(prefix="netemu-", dir=None if short else "/tmp"))
