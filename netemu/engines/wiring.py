"""Where a node's sockets go, and the few words that it exchanges with the observer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from netemu.driver import Bundle
from netemu.engines.security import Keyring

READY, GAP = b"ready", b"gap"  # from a node, beside its host's reports
START, STOP, PROBE = b"start", b"stop", b"probe"  # to a node; a probe only tests the line
STARTUP_LIMIT = 300.0  # seconds


@dataclass(frozen=True)
class Wiring:
    """`inbox` is bound; the rest are connected to. Over TCP there are `keys`, and over ipc none.

    wait: the seconds for which the node waits for the observer to appear.
    listening: the descriptor of a socket that is already bound to `inbox`.
    """

    inbox: str
    listeners: Mapping[int, str]
    observer: str
    keys: Keyring | None = None
    wait: float = STARTUP_LIMIT
    listening: int | None = None


@dataclass(frozen=True)
class Address:
    """Where a party is called, as "host:port", and which of its own interfaces it listens on."""

    called: str
    interface: str = "*"

    @property
    def endpoint(self) -> str:
        return f"tcp://{self.called}"

    @property
    def bound(self) -> str:
        return f"tcp://{self.interface}:{self.called.rpartition(':')[2]}"


def wire(
    bundle: Bundle, agents: Sequence[Address], observer: Address, keys: Keyring, wait: float
) -> Wiring:
    """Over TCP. A node is told of no address but its listeners' and the observer's."""
    listeners = {listener: agents[listener].endpoint for listener in bundle.listeners}
    return Wiring(agents[bundle.setup.id].bound, listeners, observer.endpoint, keys, wait)
