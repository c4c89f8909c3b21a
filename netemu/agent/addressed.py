"""Payloads that are not the same for every listener: those of `send`, and silence.

Such a payload has the tag ADDRESSED, and its body holds one message for each addressee. A
listener's driver takes out its own before the link sees it, so a link carries and charges only
that. A listener that has none gets no message at all. It learns only that the sender is alive.
"""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

import msgpack

from netemu.agent.payload import OBJECT, Payload
from netemu.errors import BadFrame

ADDRESSED = b"a"


class Parts(NamedTuple):
    """The tag of a channel, and the body for each addressee."""

    tag: bytes
    bodies: dict[int, bytes]


def addressed(tag: bytes, bodies: Mapping[int, bytes]) -> Payload:
    """With no bodies, it is silence."""
    return Payload(ADDRESSED, bytes(msgpack.packb((tag, bodies))))


def part_for(listener: int, payload: Payload) -> Payload | None:
    """The listener's own message. Rows of the map are for all, whoever is addressed."""
    tag, bodies = unpack_parts(payload.body)
    if listener in bodies:
        return Payload(tag, bodies[listener], payload.rows)
    return Payload(rows=payload.rows) if payload.rows else None


@lru_cache(maxsize=64)  # listeners that share a process get the same payload
def unpack_parts(body: bytes) -> Parts:
    """Raise BadFrame unless `addressed` could have made this body."""
    try:
        parts = Parts(*msgpack.unpackb(body, strict_map_key=False))
        if parts.tag[:1] != OBJECT or set(map(type, parts.bodies.values())) - {bytes}:
            raise ValueError("bad tag or body")
    except (ValueError, TypeError, AttributeError, KeyError) as error:
        raise BadFrame(f"not addressed messages: {error}") from None
    return parts
