"""The envelope round an agent's payload.

On the wire a frame is one msgpack array, [sender, serial, sent, promise, tag, body, rows]. A long
body is nil there and follows as a second part, which ZeroMQ sends without a copy.
"""

import zlib
from collections.abc import Callable
from typing import Annotated

import msgspec

from netemu.agent import Payload
from netemu.agent.addressed import unpack_parts
from netemu.agent.payload import SLICED_TAG_BYTES
from netemu.errors import BadFrame
from netemu.network.slices import slices_sent
from netemu.network.stamp import split_stamp
from netemu.units import NEVER

FINISHED = NEVER  # the promise in the last frame of a driver whose run is over
HALTED = NEVER + 1  # and in that of one whose agent, or an agent upstream, has diverged
ENVELOPE_BYTES = 32  # what each message is charged on top of its payload
SLICE_ENVELOPE = ENVELOPE_BYTES + SLICED_TAG_BYTES
LONG_BODY = 2**16  # bytes, from which a copy costs more than a second part
SERIALS = 2**40  # more frames than a driver ever sends

_Time = Annotated[int, msgspec.Meta(ge=0, le=HALTED)]
_OnTheWire = tuple[int, int, _Time, _Time, bytes | None, bytes | None, bytes]
_pack = msgspec.msgpack.Encoder().encode
_unpack = msgspec.msgpack.Decoder(_OnTheWire).decode  # which checks every type and range


class Frame(msgspec.Struct, gc=False):
    """What one driver sends to all its listeners. They may share it, so it is never changed.

    serial: counts the sender's frames, which shows one that went missing below the emulation.
    promise: a time before which the sender will send nothing more.
    payload: None if the frame carries only its promise. Such a frame is never counted or lost.
    size: the bytes that a link charges for it.
    stamp: its iteration and channel, packed, in a run that needs them. See stamp.py.
    """

    sender: int
    serial: int
    sent: int
    promise: int
    payload: Payload | None = None
    size: int = 0
    stamp: bytes = b""


def charged_size(payload: Payload) -> int:
    """The bytes that a link counts for a message, whatever the transport adds."""
    envelopes = ENVELOPE_BYTES + len(payload.tag)
    if envelopes == SLICE_ENVELOPE:
        envelopes *= slices_sent(payload)
    return envelopes + len(payload.body) + len(payload.rows)


def whole_size(addressed: Payload) -> int:
    """The bytes of all the messages that an addressed payload holds. Silence has none."""
    tag, bodies = unpack_parts(addressed.body)
    if not bodies:
        return charged_size(Payload(rows=addressed.rows)) if addressed.rows else 0
    return len(addressed.rows) + sum(charged_size(Payload(tag, body)) for body in bodies.values())


def first_serial(seed: int) -> int:
    """Where a run's drivers count from: a place that a stray or damaged frame will not hit."""
    return (1 + zlib.crc32(str(seed).encode()) % 2**20) * SERIALS


def encode(frame: Frame) -> tuple[bytes, bytes | None]:
    """The first part, and the long body if there is one."""
    sender, serial, sent, promise = frame.sender, frame.serial, frame.sent, frame.promise
    payload = frame.payload
    if payload is None:
        return _pack((sender, serial, sent, promise, None, b"", b"")), None
    rows = frame.stamp + bytes(payload.rows) if payload.rows else frame.stamp
    if len(payload.body) < LONG_BODY:
        return _pack((sender, serial, sent, promise, payload.tag, payload.body, rows)), None
    return _pack((sender, serial, sent, promise, payload.tag, None, rows)), payload.body


def decode(first: bytes, next_part: Callable[[], bytes | None], limit: int) -> Frame:
    """Raise BadFrame unless this is a frame of at most `limit` bytes, with well-typed fields."""
    try:
        sender, serial, sent, promise, tag, body, rows = _unpack(first)
    except msgspec.DecodeError as error:
        raise BadFrame(f"not a frame: {error}") from None
    if promise < sent:
        raise BadFrame("it promises a time before its own")
    if body is None:
        body = next_part()
        if body is None or len(body) < LONG_BODY:
            raise BadFrame("the long body is missing")
    if tag is None:
        return Frame(sender, serial, sent, promise)
    stamp = b""
    if rows:
        stamp, rows = split_stamp(rows)
    payload = Payload(tag, body, rows)
    size = charged_size(payload)
    if size > limit:
        raise BadFrame(f"{size} bytes is past the limit of {limit}")
    return Frame(sender, serial, sent, promise, payload, size, stamp)
