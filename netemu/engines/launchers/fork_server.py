"""The clean helper process that the agents of the processes engine are forked from.

It has imported an agent's modules and holds nobody's rows. It takes orders, as lines of JSON, from
the launcher. When that line closes, however the launcher ended, it kills the agents and removes
the run's private folder.
"""

import ctypes
import gc
import importlib
import json
import os
import select
import shutil
import signal
import socket
import sys
import traceback
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

import numpy.random
import uvloop

import netemu.objectives
import netemu.protocols  # noqa: F401
from netemu.driver import Clock
from netemu.engines.bundle_file import read_bundle_file
from netemu.engines.node import serve

_PR_SET_PDEATHSIG, _PR_SET_NAME = 1, 15
_CROWDED = 4  # agents a core
_REAP_EVERY = 0.05  # seconds
_libc = ctypes.CDLL(None)


class ForkServer:
    def __init__(self, line: socket.socket, folder: Path) -> None:
        self._line = line
        self._folder = folder
        self._agents: dict[int, int] = {}  # by pid
        self._size = 0

    def run(self) -> None:
        unread = b""
        try:
            while True:
                if select.select([self._line], [], [], _REAP_EVERY)[0]:
                    if not (data := self._line.recv(2**16)):
                        return
                    *orders, unread = (unread + data).split(b"\n")
                    for order in orders:
                        name, *arguments = json.loads(order)
                        getattr(self, name)(*arguments)
                self._reap()
        except ConnectionError:
            return
        finally:
            self._end(list(self._agents))
            shutil.rmtree(self._folder, ignore_errors=True)

    def prepare(self, path: list[str], modules: list[str], size: int) -> None:
        self._size = size
        sys.path[:] = path
        for module in modules:
            importlib.import_module(module)
        gc.freeze()  # or collections would copy every shared page into each agent

    def spawn(self, agent: int) -> None:
        parent = os.getpid()
        if pid := os.fork():
            self._agents[pid] = agent
            self._say("spawned", agent, pid)
        else:
            self._line.close()
            _be_agent(self._folder / f"{agent}.bundle", parent, self._size)

    def kill(self, agent: int) -> None:
        self._end([pid for pid, other in self._agents.items() if other == agent])

    def _end(self, pids: list[int]) -> None:
        for pid in pids:
            os.kill(pid, signal.SIGKILL)
        for pid in pids:
            os.waitpid(pid, 0)
            del self._agents[pid]

    def _reap(self) -> None:
        while self._agents and (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] in self._agents:
                self._say("exited", self._agents.pop(ended[0]), os.waitstatus_to_exitcode(ended[1]))

    def _say(self, *words: Any) -> None:
        self._line.sendall(json.dumps(words).encode() + b"\n")


def _share_cores(agent: int, agents: int) -> None:
    """Where agents far outnumber cores, switching between them is much of the cost.

    So a woken thread waits its turn, and neighbours by number, which often are so in the graph,
    stay on one core. ZeroMQ's thread inherits both.
    """
    cores = sorted(os.sched_getaffinity(0))
    if agents >= _CROWDED * len(cores):
        with suppress(OSError):  # a sandbox may forbid it
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
            os.sched_setaffinity(0, {cores[agent * len(cores) // agents]})


def _be_agent(path: Path, parent: int, agents: int) -> NoReturn:
    status = 1
    try:
        _libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        if os.getppid() == parent:
            file = read_bundle_file("node", path)
            bundle = file.bundle
            _libc.prctl(_PR_SET_NAME, f"netemu:{bundle.name}".encode())
            numpy.random.seed([bundle.setup.seed % 2**32, bundle.setup.id])  # or all draw alike
            if bundle.timing.clock is Clock.VIRTUAL:
                _share_cores(bundle.setup.id, agents)
            uvloop.run(serve(bundle, file.endpoints, alone=True))
            status = 0
    except BaseException as error:
        path.with_suffix(".error").write_text(traceback.format_exception_only(error)[-1].strip())
    finally:
        os._exit(status)


def main() -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    ForkServer(socket.socket(fileno=int(sys.argv[1])), Path(sys.argv[2])).run()
    os._exit(0)
