"""One channel of `broadcast` or `send`, which carry objects as they are and mix nothing."""

from collections.abc import Mapping
from typing import Any

from netemu.agent.addressed import addressed
from netemu.agent.epoch import Weights
from netemu.agent.payload import Payload, pack_object, unpack_object
from netemu.errors import ProtocolError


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
