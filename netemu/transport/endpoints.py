"""Where a node listens and whom it calls. It is told no address but those that it needs."""

import socket
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from netemu.driver import Bundle
from netemu.transport.udp.keys import LinkKeys, make_link_keys
from netemu.transport.zeromq.security import Keyring

STARTUP_LIMIT = 300.0  # seconds for every party to appear; enough to start hosts by hand
_LOOPBACK = "127.0.0.1"


@dataclass(frozen=True)
class Endpoints:
    """`inbox` is bound; the rest are connected to. Over TCP there are `keys`, and over ipc none.

    listeners: the inboxes of the agents that hear this one, by agent.
    observer: the coordinator's control socket, which is in the observer's process, or None.
    wait: the seconds for which the node waits for the observer to appear.
    inbox_descriptor: that of a socket which is already bound to `inbox`.
    link_keys: those of the links, where they are on UDP.
    """

    inbox: str
    listeners: Mapping[int, str]
    observer: str | None
    keys: Keyring | None = None
    wait: float = STARTUP_LIMIT
    inbox_descriptor: int | None = None
    link_keys: LinkKeys | None = None


@dataclass(frozen=True)
class Address:
    """Where a party is called, as "host:port", and which of its own interfaces it listens on."""

    called: str
    interface: str = "*"

    @property
    def endpoint(self) -> str:
        """What the others connect to."""
        return f"tcp://{self.called}"

    @property
    def bound(self) -> str:
        """What the party itself binds."""
        _, _, port = self.called.rpartition(":")
        return f"tcp://{self.interface}:{port}"


def host_and_port(endpoint: str) -> tuple[str, int]:
    """Of "tcp://host:port" or "udp://host:port". An IPv6 address loses its brackets."""
    _, _, address = endpoint.partition("://")
    host, _, port = address.rpartition(":")
    return host.strip("[]"), int(port)


def ip_endpoints(
    bundles: Sequence[Bundle],
    agents: Sequence[Address],
    observer: Address | None,
    keys: Mapping[int, Keyring],
    wait: float,
) -> list[Endpoints]:
    """Each node's share of the addresses of all `agents`."""
    endpoints = [
        Endpoints(
            agents[me].bound,
            {listener: agents[listener].endpoint for listener in bundle.listeners},
            observer.endpoint if observer else None,
            keys[me],
            wait,
        )
        for me, bundle in enumerate(bundles)
    ]
    if bundles[0].datagram_bytes:
        return _with_links_on_udp(endpoints, bundles, agents)
    return endpoints


def local_endpoints(bundles: Sequence[Bundle], folder: Path, observer: str) -> list[Endpoints]:
    """Each inbox is a socket file in `folder`, which only this user can enter, or a UDP port."""
    endpoints = [
        Endpoints(
            f"ipc://{folder}/{me}",
            {listener: f"ipc://{folder}/{listener}" for listener in bundle.listeners},
            observer,
        )
        for me, bundle in enumerate(bundles)
    ]
    if bundles[0].datagram_bytes:
        return _with_links_on_udp(endpoints, bundles, _free_udp_addresses(len(bundles)))
    return endpoints


def _with_links_on_udp(
    endpoints: Sequence[Endpoints], bundles: Sequence[Bundle], agents: Sequence[Address]
) -> list[Endpoints]:
    return [
        replace(
            endpoints[me],
            inbox=agents[me].bound.replace("tcp://", "udp://"),
            listeners={listener: f"udp://{agents[listener].called}" for listener in keys.listeners},
            link_keys=keys,
        )
        for me, keys in enumerate(make_link_keys(bundles))
    ]


def _free_udp_addresses(count: int) -> list[Address]:
    """On loopback. All are held at once, so that they differ."""
    addresses = []
    with ExitStack() as held:
        for _ in range(count):
            probe = held.enter_context(socket.socket(type=socket.SOCK_DGRAM))
            probe.bind((_LOOPBACK, 0))
            _, port = probe.getsockname()
            addresses.append(Address(f"{_LOOPBACK}:{port}", _LOOPBACK))
    return addresses
