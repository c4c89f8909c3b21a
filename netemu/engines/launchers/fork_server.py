"""The fork server: the clean helper process that the processes engine's agents are forked from.

It has imported an agent's modules, and holds nobody's rows. When its pipe closes, however the
launcher ended, it kills the agents and removes the run's private folder. It starts no thread,
since none would survive a fork.
"""

import ctypes
import gc
import importlib
import os
import shutil
import signal
import sys
import traceback
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import numpy.random
import uvloop

import netemu.objectives
import netemu.protocols  # noqa: F401
from netemu.driver import Clock
from netemu.engines.bundle_file import AgentFile, read_bundle_file
from netemu.engines.child import Pipe, describe_exit, die_with, wait_for_any
from netemu.engines.launchers.fork_messages import (
    Exited,
    Kill,
    Prepare,
    Spawn,
    Spawned,
    bundle_path,
)
from netemu.engines.node import serve
from netemu.host.cores import share_cores

_PR_SET_NAME = 15
_REAP_EVERY = 0.05  # seconds


class _ForkServer:
    def __init__(self, pipe: Pipe, folder: Path) -> None:
        self._pipe = pipe
        self._folder = folder
        self._agents: dict[int, int] = {}  # by pid
        self._size = 0

    def run(self) -> None:
        signal.signal(signal.SIGTERM, self._on_sigterm)
        try:
            while True:
                wait_for_any([self._pipe], _REAP_EVERY)
                requests = self._pipe.receive()
                if self._pipe.closed:
                    return
                for request in requests:
                    self._obey(request)
                self._reap()
        finally:
            self._kill(list(self._agents))
            shutil.rmtree(self._folder, ignore_errors=True)

    def _on_sigterm(self, *_: object) -> None:
        """Pass it on, so that the agents send their last samples before anything is killed."""
        if not self._agents:
            sys.exit(1)
        for pid in list(self._agents):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGTERM)

    def _obey(self, request: Prepare | Spawn | Kill) -> None:
        match request:
            case Prepare():
                self._prepare(request)
            case Spawn(agent):
                self._spawn(agent)
            case Kill(agent):
                self._kill([pid for pid, other in self._agents.items() if other == agent])

    def _prepare(self, request: Prepare) -> None:
        self._size = request.agents
        sys.path[:] = request.import_path
        for module in request.modules:
            importlib.import_module(module)
        gc.freeze()  # or collections would copy every shared page into each agent

    def _spawn(self, agent: int) -> None:
        server = os.getpid()
        try:
            pid = os.fork()
        except OSError as error:
            self._pipe.send(Exited(agent, f"its process could not start: {error.strerror}"))
            return
        if pid == 0:
            self._be_agent(agent, server)
        self._agents[pid] = agent
        self._pipe.send(Spawned(agent, pid))

    def _be_agent(self, agent: int, server: int) -> NoReturn:
        """In the new process, which must never return into the server's loop."""
        status = 1
        try:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            self._pipe.close()
            die_with(server)
            _run_node(read_bundle_file("node", bundle_path(self._folder, agent)), self._size)
            status = 0
        except BaseException as error:
            last_line = traceback.format_exception_only(error)[-1]
            self._error_path(agent).write_text(last_line.strip())
        finally:
            os._exit(status)

    def _kill(self, pids: list[int]) -> None:
        for pid in pids:
            os.kill(pid, signal.SIGKILL)
        for pid in pids:
            os.waitpid(pid, 0)
            del self._agents[pid]

    def _reap(self) -> None:
        while self._agents:
            pid, status = os.waitpid(-1, os.WNOHANG)
            if not pid:
                return
            if pid in self._agents:
                agent = self._agents.pop(pid)
                self._pipe.send(Exited(agent, self._exit_cause(agent, status)))

    def _exit_cause(self, agent: int, status: int) -> str:
        try:
            return self._error_path(agent).read_text()
        except FileNotFoundError:
            return describe_exit(os.waitstatus_to_exitcode(status))

    def _error_path(self, agent: int) -> Path:
        return self._folder / f"{agent}.error"


def _run_node(file: AgentFile, agents: int) -> None:
    bundle = file.bundle
    numpy.random.seed([bundle.setup.seed % 2**32, bundle.setup.id])  # or all would draw alike
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_NAME, f"netemu:{bundle.name}".encode())  # as `top` shows it
        if bundle.timing.clock is Clock.VIRTUAL:
            share_cores(bundle.setup.id, agents)
    uvloop.run(serve(bundle, file.endpoints, alone=True))


def main(pipe: Pipe, folder: str) -> None:
    """The entry of the `Child`. `folder` is the run's private one."""
    _ForkServer(pipe, Path(folder)).run()
    os._exit(0)  # an interpreter's own shutdown would only keep the launcher waiting
