"""The channels of `broadcast`, `send` and their raw forms, which carry objects and mix nothing."""

from collections import deque
from collections.abc import Mapping
from typing import Any

from netemu.agent.addressed import addressed
from netemu.agent.epoch import Weights
from netemu.agent.payload import Payload, pack_object, unpack_object
from netemu.errors import ProtocolError

_LONGEST_BACKLOG = 100_000  # messages, as a socket's buffer bounds those that nobody reads


class RawChannel:
    """An exchange is `offer`, then `put` for each message that comes, and then `take`."""

    def __init__(self, tag: bytes, me: int, weights: Weights) -> None:
        self._tag = tag
        self._sequences = {sender: -1 for sender in weights.senders if sender != me}
        self._unused: dict[int, Any] = {}

    def offer(self, value: object) -> Payload:
        return Payload(self._tag, pack_object(value))

    def offer_each(self, values: Mapping[int, object]) -> Payload:
        """A message for each of these neighbours whose value is not None, and none for others."""
        bodies = {}
        for neighbour, value in values.items():
            if neighbour not in self._sequences:
                raise ProtocolError(f"it sent to {neighbour!r}, which is none of its neighbours")
            if value is not None:
                bodies[int(neighbour)] = pack_object(value)
        return addressed(self._tag, bodies)

    def put(self, sender: int, sequence: int, body: bytes) -> None:
        """Keep a message, unless it is a duplicate, stale, or from outside this epoch's row."""
        if sender in self._sequences and sequence > self._sequences[sender]:
            self._unused[sender] = unpack_object(body)
            self._sequences[sender] = sequence

    def take(self) -> dict[int, Any]:
        """The newest unused object of each sender, in sender order."""
        unused, self._unused = self._unused, {}
        return dict(sorted(unused.items()))


class UnfilteredChannel(RawChannel):
    """It keeps duplicates and stale messages too. An exchange ends with `take_all`."""

    def __init__(self, tag: bytes, me: int, weights: Weights) -> None:
        super().__init__(tag, me, weights)
        self._backlog: deque[tuple[int, Any]] = deque(maxlen=_LONGEST_BACKLOG)

    def put(self, sender: int, sequence: int, body: bytes) -> None:
        """Keep a message, unless it is from outside this epoch's row."""
        if sender in self._sequences:
            self._backlog.append((sender, unpack_object(body)))

    def take_all(self) -> list[tuple[int, Any]]:
        """Each (sender, object) that has come since the last call, in that order."""
        messages = list(self._backlog)
        self._backlog.clear()
        return messages
