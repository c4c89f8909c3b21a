"""The compose engine: one container an agent, on ZeroMQ over TCP with CURVE."""

import os
import sys
from collections.abc import Sequence
from contextlib import closing

from netemu.driver import Bundle
from netemu.engines.bundle_file import pack, tcp_agent_files, write_bundle_file
from netemu.engines.coordinator import Coordinator
from netemu.engines.docker import compose_file
from netemu.engines.docker.client import has_image, require_docker
from netemu.engines.docker.daemon import require_usable_daemon
from netemu.engines.docker.image import node_image
from netemu.engines.docker.project import Project
from netemu.engines.interface import Watcher
from netemu.engines.pickling import CodePickler
from netemu.errors import InputError
from netemu.host.memory import require_free_memory
from netemu.host.quotas import require_open_files
from netemu.transport.endpoints import STARTUP_LIMIT
from netemu.transport.zeromq.control_server import ControlServer
from netemu.transport.zeromq.security import OBSERVER, make_keyrings

_BYTES_AN_AGENT = 50 * 2**20  # a whole interpreter, since containers share no forked pages
_SOCKET_FILE = "launcher"


class ComposeEngine:
    """An `Engine`. The observer stays in this process, and a relay container leads to it."""

    def __init__(self) -> None:
        require_docker()
        require_usable_daemon()
        self._ready_image = os.environ.get("NETEMU_IMAGE")
        if self._ready_image and not has_image(self._ready_image):
            raise InputError(f"NETEMU_IMAGE is {self._ready_image}, and Docker has no such image")
        self._project = Project()

    def check(self, agents: int, degree: int) -> None:
        """The launcher has a connection for each agent. Containers are outside its own cgroup."""
        memory, instead = agents * _BYTES_AN_AGENT, "use --engine sim"
        way_out = f"{instead}, or fewer agents"
        require_free_memory(memory, f"{agents:,} containers", way_out, in_own_group=False)
        require_open_files(agents, instead)

    def run(self, bundles: Sequence[Bundle], watcher: Watcher) -> None:
        """Write the bundle files, build the image if it is missing, and start the containers."""
        project = self._project
        names = [bundle.name for bundle in bundles]
        services = compose_file.service_names(names)
        keys, pickler = make_keyrings(bundles), CodePickler(bundles[0])
        addresses = compose_file.addresses(names)
        files = tcp_agent_files(bundles, addresses, compose_file.OBSERVER_ADDRESS, keys)
        for service, file in zip(services, files, strict=True):
            path = project.folder / f"{service}.bundle"
            write_bundle_file(pack("node", pickler.dumps(file)), path)
            compose_file.hand_over(path)
        image = self._ready_image or self._built_image(pickler, watcher)
        if watcher.stopping:
            return
        socket_file = project.folder / _SOCKET_FILE
        with closing(ControlServer(f"ipc://{socket_file}", bundles, keys[OBSERVER])) as server:
            compose_file.hand_over(socket_file)
            text = compose_file.compose_text(names, image, compose_file.relay(_SOCKET_FILE))
            project.up(text, services, lambda: watcher.stopping)
            Coordinator(server, bundles, project, watcher).run(STARTUP_LIMIT)

    def close(self) -> None:
        """Remove the containers, their network and the private folder. The image stays."""
        self._project.close()

    def _built_image(self, pickler: CodePickler, watcher: Watcher) -> str:
        image = node_image(pickler.imports)
        if not has_image(image.tag, lambda: watcher.stopping) and not watcher.stopping:
            print(f"netemu: building the image {image.tag}, once", file=sys.stderr)
            self._project.build(image, image.tag, lambda: watcher.stopping)
        return image.tag
