"""What one agent says to those who hear it: a tag, a body and rows of the map.

The tag names the epoch and the channel, so a receiver finds the channel with one look-up and
never matches a message from another epoch. Its first byte says whether the body is raw float64
numbers, such numbers in slices, either of those with some in float32, or a msgpack object.
Any of the three parts may be empty; a hello is all empty.
`addressed.py` has the payloads that differ from one listener to the next.
"""

import math
import re
from functools import lru_cache
from hashlib import blake2b
from typing import TYPE_CHECKING, Any, NamedTuple

import msgpack
import msgspec
import numpy as np

from netemu.errors import BadFrame, Diverged
from netemu.limits import AGENTS

if TYPE_CHECKING:
    from netemu.agent.atlas import SharedRows

NUMBERS, OBJECT, SLICES = b"n", b"o", b"s"
_SINGLE_KINDS = {NUMBERS: b"N", SLICES: b"S"}
_SLICED_KINDS = SLICES, _SINGLE_KINDS[SLICES]
SLICED_TAG_BYTES = 10  # the usual eight, and the 8-byte words in a slice
LOST_BYTE = b"\xff"  # of which a lost slice is made, so that its numbers read as NaN

_ARRAY = 1  # msgpack extension code
_VERSION_BYTES = 8
_FEW_BYTES = 2048  # below which NumPy's call costs more than it saves
# Translates a number's top byte, which has its sign and most of its exponent, to ASCII below 4e96.
_MODEST_TO_ASCII = bytes(0 if top & 0x7F < 0x54 else 0xFF for top in range(256))
_NUMERIC = re.compile(r"[<>|][biufc][0-9]+")


class Payload(msgspec.Struct, gc=False):
    """One message of an agent. Listeners in one process share it, so it is never changed."""

    tag: bytes = b""
    body: bytes = b""
    rows: "bytes | SharedRows" = b""  # always bytes on a wire


HELLO = Payload()


class MixingRow(NamedTuple):
    """The senders that an agent hears, itself included, and the raw weight of each."""

    senders: tuple[int, ...]
    mix: tuple[float, ...]


def make_tag(kind: bytes, epoch: bytes, channel: object) -> bytes:
    """Eight bytes that name one channel of one epoch. `kind` is NUMBERS or OBJECT."""
    return kind + blake2b(epoch + repr(channel).encode(), digest_size=7).digest()


def make_sliced_tag(epoch: bytes, channel: object, words: int) -> bytes:
    """The tag of a channel whose messages travel in slices of so many times 8 bytes."""
    return make_tag(SLICES, epoch, channel) + words.to_bytes(2)


def single_tag(tag: bytes) -> bytes:
    """The tag of the same channel of numbers, where some of them travel as float32."""
    return _SINGLE_KINDS[tag[:1]] + tag[1:]


def slice_bytes(tag: bytes) -> int:
    """The length of each slice of a body with this tag, or 0 if it travels whole."""
    if len(tag) == SLICED_TAG_BYTES and tag.startswith(_SLICED_KINDS):
        return 8 * int.from_bytes(tag[-2:])
    return 0


def is_bounded(body: bytes) -> bool:
    """Whether these float64 numbers are all finite, and below about 1e100."""
    if len(body) < _FEW_BYTES:
        return body[7::8].translate(_MODEST_TO_ASCII).isascii()
    numbers = np.frombuffer(body)
    return bool(numbers.dot(numbers) < 1e200)


def check_payload(payload: Payload) -> None:
    """Raise BadFrame unless an agent can safely be given this payload from the wire."""
    kind, body = payload.tag[:1], payload.body
    if kind == NUMBERS:
        if len(body) % 8 or not is_bounded(body):
            raise BadFrame("the body is not floats, or not finite, or larger than an agent sends")
    elif kind in _SLICED_KINDS and len(body) % 8:
        raise BadFrame("the slices are not floats")
    elif kind == SLICES and (abs(np.frombuffer(body)) > 1e100).any():
        raise BadFrame("the slices are larger than an agent ever sends")


def pack_row(version: int, row: MixingRow) -> bytes:
    """A record. It starts with its version, so that the newer of two is the greater."""
    mix = row.mix if any(weight != 1 for weight in row.mix) else None
    return version.to_bytes(_VERSION_BYTES) + bytes(msgpack.packb((row.senders, mix)))


@lru_cache(maxsize=2**14)
def unpack_row(record: bytes) -> MixingRow:
    """Raise BadFrame unless the record holds senders in order, with finite weights."""
    try:
        senders, mix = msgpack.unpackb(record[_VERSION_BYTES:], use_list=False)
        row = MixingRow(senders, mix or (1.0,) * len(senders))
        if not all(type(s) is int and 0 <= w < math.inf for s, w in zip(*row, strict=True)):
            raise ValueError("bad sender or weight")
        if senders != tuple(sorted(set(senders))):
            raise ValueError("the senders are not in order")
        if senders and not 0 <= senders[0] <= senders[-1] < AGENTS:
            raise ValueError("no agent has such a number")
    except (ValueError, TypeError) as error:
        raise BadFrame(f"not a row: {error}") from None
    return row


def pack_records(records: dict[int, bytes]) -> bytes:
    """The `rows` of a payload, from each agent's record."""
    return bytes(msgpack.packb(records))


def header_bytes(records: int) -> int:
    """What `pack_records` puts before so many entries: the header of a msgpack map."""
    if records < 2**4:
        return 1
    return 3 if records < 2**16 else 5


@lru_cache(maxsize=2**14)
def entry_bytes(agent: int, record: bytes) -> int:
    """What one record adds to `pack_records`."""
    return len(pack_records({agent: record})) - header_bytes(1)


def unpack_records(rows: bytes) -> dict[int, bytes]:
    """Each agent's record, still packed. Raise BadFrame if these are not records."""
    try:
        records: dict[int, bytes] = msgpack.unpackb(rows, strict_map_key=False)
        if set(map(type, records)) != {int} or set(map(type, records.values())) != {bytes}:
            raise ValueError("bad agent or record")
        if not 0 <= min(records) <= max(records) < AGENTS:
            raise ValueError("no agent has such a number")
    except (ValueError, TypeError, AttributeError) as error:
        raise BadFrame(f"not rows of a map: {error}") from None
    return records


def pack_object(value: object) -> bytes:
    """The body of a broadcast: msgpack, with NumPy arrays as an extension type."""
    return bytes(msgpack.packb(value, default=_pack_array))


def unpack_object(body: bytes) -> Any:
    """What was broadcast, with tuples for lists. Raise BadFrame if it cannot have been."""
    try:
        return msgpack.unpackb(body, ext_hook=_unpack_array, strict_map_key=False, use_list=False)
    except (ValueError, TypeError, OverflowError) as error:
        raise BadFrame(f"not a broadcast: {error}") from None


def _pack_array(value: object) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if not isinstance(value, np.ndarray) or value.dtype.kind not in "biufc":
        raise TypeError(f"cannot broadcast a {type(value).__name__}; send numbers, text or arrays")
    if not np.isfinite(value).all():
        raise Diverged
    return msgpack.ExtType(_ARRAY, msgpack.packb((value.dtype.str, value.shape, value.tobytes())))


def _unpack_array(_code: int, data: bytes) -> Any:
    dtype, shape, numbers = msgpack.unpackb(data)
    if type(dtype) is not str or not _NUMERIC.fullmatch(dtype):
        raise ValueError("an array is not of numbers")
    array = np.frombuffer(numbers, dtype).reshape(shape)
    if not np.isfinite(array).all():
        raise ValueError("an array is not finite")
    return array.copy()
