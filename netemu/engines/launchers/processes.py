"""The processes engine: one OS process an agent, on ZeroMQ over ipc in a private folder."""

from collections.abc import Sequence
from contextlib import closing

import cloudpickle

from netemu.driver import Bundle
from netemu.engines.bundle_file import AgentFile, pack, write_bundle_file
from netemu.engines.coordinator import Coordinator
from netemu.engines.interface import Watcher
from netemu.engines.launchers.fork_client import ForkClient
from netemu.engines.launchers.fork_messages import bundle_path
from netemu.engines.pickling import CodePickler, has_own_code
from netemu.host import quotas
from netemu.host.memory import require_free_memory
from netemu.transport.endpoints import STARTUP_LIMIT, local_endpoints
from netemu.transport.zeromq.control_server import ControlServer

_BYTES_AN_AGENT = 12 * 2**20  # beside the pages that it shares with the fork server
_THREADS_AN_AGENT = 3  # its own, and ZeroMQ's I/O thread and reaper
_DESCRIPTORS_A_LINK = 2  # the connection, and its socket's mailbox
_INSTEAD = "use --engine sim"


class ProcessesEngine:
    """An `Engine`. Its fork server starts at once, and does its imports while the plan is made."""

    def __init__(self) -> None:
        quotas.allow_most_open_files()
        self._forks = ForkClient()

    def check(self, agents: int, degree: int) -> None:
        """The launcher has a connection for each agent, and an agent has those of its links."""
        memory = agents * _BYTES_AN_AGENT
        require_free_memory(memory, f"{agents:,} processes", f"{_INSTEAD}, or fewer agents")
        quotas.require_threads(agents, _THREADS_AN_AGENT, _INSTEAD)
        quotas.require_open_files(max(agents, _DESCRIPTORS_A_LINK * degree), _INSTEAD)

    def run(self, bundles: Sequence[Bundle], watcher: Watcher) -> None:
        """Each agent is forked as soon as its bundle file is written."""
        forks = self._forks
        forks.prepare(getattr(bundles[0].setup.objective, "modules", ()), len(bundles))
        dumps = CodePickler(bundles[0]).dumps if has_own_code(bundles[0]) else cloudpickle.dumps
        with closing(ControlServer(f"ipc://{forks.folder}/observer", bundles)) as server:
            endpoints = local_endpoints(bundles, forks.folder, server.address)
            for agent, bundle in enumerate(bundles):
                if watcher.stopping:
                    return
                file = AgentFile(bundle, endpoints[agent])
                write_bundle_file(pack("node", dumps(file)), bundle_path(forks.folder, agent))
                forks.spawn(agent)
            Coordinator(server, bundles, forks, watcher).run(STARTUP_LIMIT)

    def close(self) -> None:
        """End the agents and the fork server, and remove the private folder."""
        self._forks.close()
