"""Messages that travel in slices, as a link sees them. Each slice counts as a message."""

from collections.abc import Sequence

import numpy as np

from netemu.agent import Payload
from netemu.agent.payload import LOST_BYTE, slice_bytes

_LOST_WORD = int.from_bytes(8 * LOST_BYTE)


def slices_sent(payload: Payload) -> int:
    """1 for a message that travels whole."""
    length = slice_bytes(payload.tag)
    return max(-(-len(payload.body) // length), 1) if length else 1


def slices_present(payload: Payload) -> list[int]:
    """The places of the slices that no link has lost so far."""
    words = np.frombuffer(payload.body, np.uint64)
    firsts = words[:: slice_bytes(payload.tag) // words.itemsize]
    places: list[int] = np.flatnonzero(firsts != _LOST_WORD).tolist()
    return places


def messages_in(payload: Payload) -> int:
    """The slices that are present, or 1 for a message that travels whole."""
    return len(slices_present(payload)) if slice_bytes(payload.tag) else 1


def without_slices(payload: Payload, lost: Sequence[int], *, rows_lost: bool) -> Payload:
    """The message as it arrives when the slices at these places are lost."""
    length, body = slice_bytes(payload.tag), payload.body
    if lost:
        damaged, nothing = bytearray(body), LOST_BYTE * length
        for place in lost:
            damaged[place * length : (place + 1) * length] = nothing
        body = bytes(memoryview(damaged)[: len(body)])
    return Payload(payload.tag, body, b"" if rows_lost else payload.rows)
