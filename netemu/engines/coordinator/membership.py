"""Which nodes are connected, to the coordinator and to each other, and a failure detector.

A broken connection only makes a node a suspect. It is given up after a grace period, in which it
may come back, or a better explanation may come in, such as the death of a process.
"""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from netemu.engines.interface import NodeExit
from netemu.transport.interface import Switchboard
from netemu.transport.messages import Order, Probe, Ready

_PROBE_EVERY = 1.0  # seconds
_GRACE = 2.5  # seconds; two looks at Docker's list of exited containers
CONTROL_BROKE = "its connection to the observer broke"
_OTHER_KEYS = "; a node called whose keys differ, so its bundle may be stale"


@dataclass
class _Suspicion:
    deadline: float
    cause: str


class Membership:
    """The nodes that have said Ready, and the routes to them."""

    def __init__(self, server: Switchboard, names: Sequence[str]) -> None:
        self._server = server
        self._names = names
        self._routes: dict[int, bytes] = {}
        self._unreached: dict[int, list[int]] = {}  # listeners, by sender
        self._suspects: dict[int, _Suspicion] = {}
        self._next_probe = 0.0

    @property
    def complete(self) -> bool:
        """Whether every node is here, and every link stands."""
        return len(self._routes) == len(self._names) and not any(self._unreached.values())

    @property
    def absent(self) -> list[int]:
        """The agents whose nodes are not connected."""
        return [agent for agent in range(len(self._names)) if agent not in self._routes]

    def absence(self, limit: float, others: Sequence[int] = ()) -> str:
        """What to say of an agent that, like these `others`, has not come in `limit` seconds."""
        cause = f"it did not appear within {limit:g} s"
        if others:
            cause += f", nor did {', '.join(self._names[agent] for agent in others)}"
        return cause + _OTHER_KEYS if self._server.refused_keys else cause

    def admit(self, ready: Ready, route: bytes) -> bool:
        """Note what a node says of itself. Return whether its connection is a new one."""
        is_new = not self.knows(ready.agent, route)
        self._routes[ready.agent] = route
        self._unreached[ready.agent] = ready.unreached
        return is_new

    def knows(self, agent: int, route: bytes) -> bool:
        """Whether this is the connection on which the node last said Ready."""
        return self._routes.get(agent) == route

    def send(self, agent: int, order: Order) -> bool:
        """Return whether the node is connected."""
        return agent in self._routes and self._server.send(self._routes[agent], order)

    def obstacle(self, limit: float) -> NodeExit:
        """The agent that keeps the membership incomplete after `limit` seconds, and how."""
        if self.absent:
            first, *others = self.absent
            return NodeExit(first, self.absence(limit, others))
        sender = min(agent for agent, listeners in self._unreached.items() if listeners)
        receiver = min(self._unreached[sender])
        return NodeExit(
            receiver,
            f"{self._link(sender, receiver)} did not connect within {limit:g} s; "
            "check its address, and that TCP passes both ways",
        )

    def probe(self) -> None:
        """Suspect the nodes whose connection is gone. A ROUTER shows that only to a sender."""
        if not self._server.remote or time.monotonic() < self._next_probe:
            return
        self._next_probe = time.monotonic() + _PROBE_EVERY
        for agent in list(self._routes):
            if not self.send(agent, Probe()):
                del self._routes[agent]
                self.suspect(agent)

    def suspect(self, agent: int, cause: str = CONTROL_BROKE) -> None:
        """Start the agent's grace period. Any cause says more than a broken control connection."""
        suspicion = self._suspects.setdefault(agent, _Suspicion(time.monotonic() + _GRACE, cause))
        if suspicion.cause == CONTROL_BROKE:
            suspicion.cause = cause

    def suspect_link(self, sender: int, receiver: int) -> None:
        """The receiver is the suspect, since it is the one that cannot go on."""
        link = self._link(sender, receiver)
        self.suspect(receiver, f"{link} broke, and this run needs every frame")

    def clear(self, agent: int) -> None:
        """The agent is back, and no longer a suspect."""
        self._suspects.pop(agent, None)

    def given_up(self) -> Iterator[NodeExit]:
        """The suspects whose grace period is over."""
        for agent, suspicion in list(self._suspects.items()):
            if time.monotonic() > suspicion.deadline:
                del self._suspects[agent]
                yield NodeExit(agent, suspicion.cause)

    def _link(self, sender: int, receiver: int) -> str:
        return f"the link {self._names[sender]} → {self._names[receiver]}"
