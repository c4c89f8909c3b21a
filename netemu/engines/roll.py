"""The observer's roll of nodes: who is connected, to whom, and whose connection has broken."""

import time
from collections.abc import Iterator, Sequence

from netemu.engines.line import Line
from netemu.engines.wiring import PROBE

_PROBE_EVERY = 1.0  # seconds
_GRACE = 2.5  # for a better explanation to come in, such as the death of a process
_LINE_BROKE = "its connection to the observer broke"


class Roll:
    def __init__(self, line: Line, names: Sequence[str]) -> None:
        self.routes: dict[int, bytes] = {}
        self.unreached: dict[int, list[int]] = {}  # listeners, by sender
        self._line = line
        self._names = names
        self._suspects: dict[int, tuple[float, str]] = {}
        self._next_probe = 0.0

    @property
    def complete(self) -> bool:
        return len(self.routes) == len(self._names) and not any(self.unreached.values())

    def obstacle(self, limit: float) -> tuple[int, str]:
        """The agent that an incomplete roll is waiting for, and what has not happened."""
        names = self._names
        if absent := [agent for agent in range(len(names)) if agent not in self.routes]:
            others = ", ".join(names[agent] for agent in absent[1:])
            return absent[0], f"it did not appear within {limit:g} s" + (
                f", nor did {others}" if others else ""
            )
        sender, receiver = min((s, r) for s, rs in self.unreached.items() for r in rs)
        return receiver, (
            f"{self._link(sender, receiver)} did not connect within {limit:g} s; "
            "check its address, and that TCP passes both ways"
        )

    def probe(self) -> None:
        """Drop the nodes whose connection is gone. A ROUTER shows that only to a sender."""
        if self._line.remote and time.monotonic() > self._next_probe:
            self._next_probe = time.monotonic() + _PROBE_EVERY
            for agent, route in list(self.routes.items()):
                if not self._line.send(route, PROBE):
                    del self.routes[agent]
                    self.suspect_line(agent)

    def suspect_line(self, agent: int) -> None:
        self._suspects.setdefault(agent, (time.monotonic() + _GRACE, _LINE_BROKE))

    def suspect_link(self, sender: int, receiver: int) -> None:
        self.suspect_line(receiver)
        deadline, cause = self._suspects[receiver]
        if cause == _LINE_BROKE:
            cause = f"{self._link(sender, receiver)} broke, and this run needs every frame"
            self._suspects[receiver] = deadline, cause

    def acquit(self, agent: int) -> None:
        self._suspects.pop(agent, None)

    def broken(self) -> Iterator[tuple[int, str]]:
        """(agent, cause) for each suspect whose time is up."""
        for agent, (deadline, cause) in list(self._suspects.items()):
            if time.monotonic() > deadline:
                del self._suspects[agent]
                yield agent, cause

    def _link(self, sender: int, receiver: int) -> str:
        return f"the link {self._names[sender]} → {self._names[receiver]}"
