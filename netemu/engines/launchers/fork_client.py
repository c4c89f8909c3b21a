"""The launcher's handle on the server and its agents. It imports nothing slow."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from netemu.engines.interface import Loss, Supervisor
from netemu.engines.launchers.resources import private_folder
from netemu.threads import ONE_THREAD

# Or glibc hands each long message's memory back, and the next one faults it in again.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**28)}
_MAIN = (
    "import sys; sys.path.insert(0, sys.argv[3]); "
    "from netemu.engines.launchers.fork_server import main; "
    "main()"
)


class ForkClient(Supervisor):
    def __init__(self) -> None:
        self.pids: dict[int, int] = {}
        self.folder = private_folder()
        self._line, theirs = socket.socketpair()
        self._unread = b""
        home = Path(__file__).parents[3]
        with theirs:
            self._server = subprocess.Popen(
                [sys.executable, "-Pu", "-c", _MAIN, str(theirs.fileno()), self.folder, home],
                stdin=subprocess.DEVNULL,
                stdout=2,  # what agents print must not get into a summary on standard output
                pass_fds=[theirs.fileno()],
                env=_KEEP_MEMORY | os.environ | ONE_THREAD,
                start_new_session=True,  # Ctrl-C is for the launcher, which ends the run in order
            )

    def order(self, *words: Any) -> None:
        with suppress(ConnectionError):  # `deaths` tells of a server that is gone
            self._line.sendall(json.dumps(words).encode() + b"\n")

    def prepare(self, modules: Any, agents: int) -> None:
        self.order("prepare", list(map(os.fspath, sys.path)), list(modules), agents)

    def bundle_path(self, agent: int) -> Path:
        return self.folder / f"{agent}.bundle"

    def kill(self, agent: int) -> bool:
        self.order("kill", agent)
        return True

    def spawn(self, agent: int) -> None:
        self.order("spawn", agent)

    def exits(self) -> Iterator[Loss]:
        for event, agent, number in self._news():
            if event == "exited":
                error = self.folder / f"{agent}.error"
                yield Loss(agent, error.read_text() if error.exists() else describe_exit(number))
        if (status := self._server.poll()) is not None:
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
            self._server.wait(2 if self.pids else 0)
        except subprocess.TimeoutExpired:
            self._server.kill()  # its agents die with it
            self._server.wait()
        shutil.rmtree(self.folder, ignore_errors=True)


def describe_exit(status: int) -> str:
    if status < 0:
        return f"its process was killed by {signal.Signals(-status).name}"
    return f"its process exited with status {status}"
