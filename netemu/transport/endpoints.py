"""Where a node listens and whom it calls. It is told no address but those that it needs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from netemu.driver import Bundle
from netemu.transport.zeromq.security import Keyring

STARTUP_LIMIT = 300.0  # seconds for every party to appear; enough to start hosts by hand


@dataclass(frozen=True)
class Endpoints:
    """`inbox` is bound; the rest are connected to. Over TCP there are `keys`, and over ipc none.

    listeners: the inboxes of the agents that hear this one, by agent.
    observer: the coordinator's control socket, which is in the observer's process.
    wait: the seconds for which the node waits for the observer to appear.
    inbox_descriptor: that of a socket which is already bound to `inbox`.
    """

    inbox: str
    listeners: Mapping[int, str]
    observer: str
    keys: Keyring | None = None
    wait: float = STARTUP_LIMIT
    inbox_descriptor: int | None = None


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


def tcp_endpoints(
    bundle: Bundle, agents: Sequence[Address], observer: Address, keys: Keyring, wait: float
) -> Endpoints:
    """One node's share of the addresses of all `agents`."""
    listeners = {listener: agents[listener].endpoint for listener in bundle.listeners}
    return Endpoints(agents[bundle.setup.id].bound, listeners, observer.endpoint, keys, wait)


def ipc_endpoints(bundle: Bundle, folder: Path, observer: str) -> Endpoints:
    """Each inbox is a socket file in `folder`, which only this user can enter."""
    listeners = {listener: f"ipc://{folder}/{listener}" for listener in bundle.listeners}
    return Endpoints(f"ipc://{folder}/{bundle.setup.id}", listeners, observer)
