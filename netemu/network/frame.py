"""The envelope round an agent's payload.

A frame is (sender, serial, sent, promise, checksum, size, payload). Its promise is a time before
which the sender will send nothing more. One with no payload carries only its promise, and is
never counted. On the wire it is one msgpack array, except that a long body follows as a second
part, which ZeroMQ sends without a copy.
"""

import zlib
from collections.abc import Sequence
from typing import Any

import msgpack

from netemu.errors import BadFrame

Parts = tuple[bytes, bytes, bytes]
Frame = tuple[int, int, int, int, int, int, Parts | None]

NEVER = 2**62  # the promise of a host that has finished
HALT = NEVER + 1  # and of one that has diverged
ENVELOPE_BYTES = 32  # what each message is charged on top of its payload
LONG_BODY = 2**16
SERIALS = 2**40  # more than a host ever sends

_pack = msgpack.Packer().pack
_unpack = msgpack.unpackb


def first_serial(seed: int) -> int:
    """Where a run's hosts count from: a place that a stray or damaged frame will not hit."""
    return (1 + zlib.crc32(str(seed).encode()) % 2**20) * SERIALS


def checksum(parts: Sequence[bytes]) -> int:
    total = 0
    for part in parts:
        total = zlib.crc32(part, total)
    return total


def encode(frame: Frame) -> tuple[bytes, bytes | None]:
    """The first part, and the long body if there is one."""
    sender, serial, sent, promise, check, _, payload = frame
    if payload is None:
        return _pack((sender, serial, sent, promise, check, None, b"", b"")), None
    tag, body, rows = payload
    if len(body) < LONG_BODY:
        return _pack((sender, serial, sent, promise, check, tag, body, rows)), None
    return _pack((sender, serial, sent, promise, check, tag, None, rows)), body


def decode(first: bytes) -> list[Any]:
    """The checked fields of a first part, for `assemble`. If field 6 is None, the body follows."""
    try:
        fields: list[Any] = _unpack(first)
        sender, serial, sent, promise, check, tag, body, rows = fields
    except (ValueError, TypeError) as error:
        raise BadFrame(f"not a frame: {error}") from None
    if not (
        type(sender) is type(serial) is type(sent) is type(promise) is type(check) is int
        and 0 <= sent <= promise <= HALT
        and type(rows) is bytes
        and (type(tag) is bytes or tag is None)
        and (type(body) is bytes or body is None)
        and type(fields) is list
    ):
        raise BadFrame("a field has the wrong type or range")
    return fields


def assemble(fields: list[Any], limit: int) -> Frame:
    sender, serial, sent, promise, check, tag, body, rows = fields
    if tag is None:
        return sender, serial, sent, promise, check, 0, None
    if type(body) is not bytes and (body is None or len(body) < LONG_BODY):
        raise BadFrame("the long body is missing")
    size = ENVELOPE_BYTES + len(tag) + len(body) + len(rows)
    if size > limit:
        raise BadFrame(f"{size} bytes is past the limit of {limit}")
    return sender, serial, sent, promise, check, size, (tag, body, rows)
