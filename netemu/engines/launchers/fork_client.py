"""The launcher's handle on the fork server, and through it on the agents' processes."""

import shutil
from collections.abc import Iterable, Iterator

from netemu.engines.child import Child, import_path
from netemu.engines.interface import NodeExit, Supervisor
from netemu.engines.launchers.folder import private_folder
from netemu.engines.launchers.fork_messages import Exited, Kill, Prepare, Spawn, Spawned

_SERVER = "netemu.engines.launchers.fork_server:main"
# Or glibc hands each long message's memory back, and the next one faults it in again.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**28)}
_REAPING = 5.0  # seconds for the server to kill and reap a thousand agents


class ForkClient(Supervisor):
    """`folder` is the run's private one, for the sockets and the bundle files."""

    def __init__(self) -> None:
        self.pids: dict[int, int] = {}
        self.folder = private_folder()
        self._has_spawned = False
        self._server = Child(_SERVER, str(self.folder), defaults=_KEEP_MEMORY)

    def prepare(self, modules: Iterable[str], agents: int) -> None:
        """Have these modules imported once, before so many agents are forked."""
        self._server.pipe.send(Prepare(import_path(), list(modules), agents))

    def spawn(self, agent: int) -> None:
        """Fork a process for the agent, whose bundle file must be in the folder."""
        self._has_spawned = True
        self._server.pipe.send(Spawn(agent))

    def kill(self, agent: int) -> bool:
        """SIGKILL the agent's process."""
        self._server.pipe.send(Kill(agent))
        return True

    def exits(self) -> Iterator[NodeExit]:
        """Raise ChildProcessError if the fork server itself is gone, and every agent with it."""
        ending = self._server.exit_cause()
        for news in self._server.pipe.receive():
            match news:
                case Spawned(agent, pid):
                    self.pids[agent] = pid
                case Exited(agent, cause):
                    yield NodeExit(agent, cause)
        if ending:
            raise ChildProcessError(f"the agents' parent process ended: {ending}")

    def close(self) -> None:
        """End the server and its agents, and remove the folder."""
        try:
            self._server.close(grace=_REAPING if self._has_spawned else 0)
        finally:
            shutil.rmtree(self.folder, ignore_errors=True)
