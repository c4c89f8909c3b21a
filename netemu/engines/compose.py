"""The compose engine: one container an agent, on ZeroMQ over TCP with CURVE."""

import os
import sys
from collections.abc import Sequence
from contextlib import closing

from netemu.driver import Bundle
from netemu.engines.carry import Carrier
from netemu.engines.conductor import Conductor
from netemu.engines.docker import services
from netemu.engines.docker.image import node_image
from netemu.engines.docker.project import Project, has_image, require_docker
from netemu.engines.interface import Watcher
from netemu.engines.line import Line
from netemu.engines.parcel import AgentParcel, write_parcel
from netemu.engines.processes import require_memory
from netemu.engines.security import OBSERVER, make_keyrings
from netemu.engines.wiring import STARTUP_LIMIT, wire
from netemu.errors import InputError
from netemu.threads import blas_settings

_BYTES_AN_AGENT = 50 * 2**20
_SOCKET = "/netemu/launcher"


class Compose:
    def __init__(self) -> None:
        require_docker()
        self._ready_image = os.environ.get("NETEMU_IMAGE")
        if self._ready_image and not has_image(self._ready_image):
            raise InputError(f"NETEMU_IMAGE is {self._ready_image}, and Docker has no such image")
        self._project = Project()

    def check(self, agents: int, degree: int) -> None:
        require_memory(agents, _BYTES_AN_AGENT, "containers")

    def run(self, bundles: Sequence[Bundle], watcher: Watcher) -> None:
        folder, names = self._project.folder, [bundle.name for bundle in bundles]
        keys, carrier = make_keyrings(bundles), Carrier(bundles[0])
        addresses, agents = services.addresses(names), services.agent_services(names)
        for bundle, service in zip(bundles, agents, strict=True):
            own = keys[bundle.setup.id]
            wiring = wire(bundle, addresses, services.OBSERVER_ADDRESS, own, STARTUP_LIMIT)
            path = folder / f"{service}.bundle"
            write_parcel("node", carrier.dumps(AgentParcel(bundle, wiring)), path)
            services.hand_over(path)
        image = self._ready_image or self._built_image(carrier, watcher)
        if watcher.stopping:
            return
        with closing(Line(f"ipc://{folder}/launcher", bundles, keys[OBSERVER])) as line:
            services.hand_over(folder / "launcher")
            everyone = {"observer": _relay(), **agents}
            self._project.up(services.compose_text(everyone, image, blas_settings()), list(agents))
            Conductor(line, bundles, self._project, watcher).run(STARTUP_LIMIT)

    def close(self) -> None:
        self._project.close()

    def _built_image(self, carrier: Carrier, watcher: Watcher) -> str:
        image = node_image(carrier.imports)
        if not has_image(image.tag):
            print(f"netemu: building the image {image.tag}, once", file=sys.stderr)
            self._project.build(image, image.tag, lambda: watcher.stopping)
        return image.tag


def _relay() -> services.Service:
    return {
        "entrypoint": ["python", "-m", "netemu.engines.docker.relay", str(services.PORT), _SOCKET],
        "user": services.container_user(),
        "volumes": [services.mounted("launcher", _SOCKET)],
    }
