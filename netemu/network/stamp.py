"""The stamp on a frame: the iteration and the channel that its message belongs to.

Only the trace and the faults that choose messages read it, so only their runs have stamps. No agent
sees one, and no link charges for it. On the wire it goes before the rows of the map, and begins
with the one byte that msgpack never uses, so a frame without one is no longer for it.
"""

import struct
from typing import NamedTuple

from netemu.errors import BadFrame

_MARK = b"\xc1"
_HEAD = struct.Struct("!cQI")  # the mark, the iteration, and the bytes of the channel's name


class Stamp(NamedTuple):
    """Both are None for a message that is not the protocol's, such as a hello.

    iteration: the sender's `node.iteration`.
    channel: the exchange's name, or else its position in the iteration, from "0".
    """

    iteration: int | None = None
    channel: str | None = None


UNSTAMPED = Stamp()


def pack_stamp(iteration: int, channel: str) -> bytes:
    """The `stamp` of a frame."""
    name = channel.encode(errors="replace")
    return _HEAD.pack(_MARK, iteration, len(name)) + name


def read_stamp(packed: bytes) -> Stamp:
    """What a frame's `stamp` says."""
    if not packed:
        return UNSTAMPED
    _, iteration, _ = _HEAD.unpack_from(packed)
    return Stamp(iteration, packed[_HEAD.size :].decode(errors="replace"))


def split_stamp(rows: bytes) -> tuple[bytes, bytes]:
    """The stamp, which may be empty, and the rows after it. Raise BadFrame if it is cut short."""
    if not rows.startswith(_MARK):
        return b"", rows
    end = _HEAD.size
    if len(rows) >= end:
        _, _, name_bytes = _HEAD.unpack_from(rows)
        end += name_bytes
    if len(rows) < end:
        raise BadFrame("the stamp is cut short")
    return rows[:end], rows[end:]
