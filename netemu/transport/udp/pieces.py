"""Cutting a frame into pieces that each fit a packet, and putting together those that come.

Every piece has the frame's whole envelope, and a stretch of its body or of its rows. A body in
slices is cut between them, and is of use whichever come. Any other needs all its pieces.
"""

import struct
from typing import NamedTuple

from netemu.agent import Payload
from netemu.agent.payload import LOST_BYTE, slice_bytes
from netemu.errors import BadFrame
from netemu.network import FINISHED, HALTED, Frame

_ENVELOPE = struct.Struct("!qQQBBII")
_PLACE = struct.Struct("!I?")
HEADER_BYTES = _ENVELOPE.size + _PLACE.size  # beside the tag
_MESSAGE, _FINISHED, _HALTED = range(3)
_PROMISES = {_FINISHED: FINISHED, _HALTED: HALTED}
_GOLDEN_RATIO = (5**0.5 - 1) / 2  # whose multiples spread most evenly round a circle


class Envelope(NamedTuple):
    """What all pieces of a frame share. `began` is when its run did, by the calendar."""

    began: int
    serial: int
    sent: int
    kind: int
    tag_bytes: int
    body_bytes: int
    rows_bytes: int


class Piece(NamedTuple):
    """`data` belongs at `offset` in the body followed by the rows. The `last` was sent last."""

    envelope: Envelope
    tag: bytes
    offset: int
    last: bool
    data: bytes


def cut(frame: Frame, began: int, room: int, turn: int) -> list[bytes]:
    """The pieces, each with at most `room` bytes of data.

    A full queue drops the end of a burst, so each `turn` begins at another piece. Otherwise the
    same slices would be lost every time.
    """
    payload = frame.payload or Payload()
    kind = _MESSAGE
    if frame.payload is None:
        kind = _FINISHED if frame.promise == FINISHED else _HALTED
    tag, body, rows = payload.tag, payload.body, frame.stamp + bytes(payload.rows)
    fields = Envelope(began, frame.serial, frame.sent, kind, len(tag), len(body), len(rows))
    envelope = _ENVELOPE.pack(*fields) + tag
    if len(body) + len(rows) <= room:
        return [b"".join((envelope, _PLACE.pack(0, True), body, rows))]
    step = slice_bytes(tag) or room
    stretches = {at: body[at : at + step] for at in range(0, len(body), step)}
    stretches |= {len(body) + at: rows[at : at + room] for at in range(0, len(rows), room)}
    offsets = list(stretches)
    first = int(turn * _GOLDEN_RATIO % 1 * len(offsets))
    offsets = offsets[first:] + offsets[:first]
    return [
        b"".join((envelope, _PLACE.pack(at, at == offsets[-1]), stretches[at])) for at in offsets
    ]


def read_piece(piece: bytes, limit: int) -> Piece:
    """Raise BadFrame unless this is a piece of a frame of at most `limit` bytes."""
    try:
        envelope = Envelope(*_ENVELOPE.unpack_from(piece))
        tag_ends = _ENVELOPE.size + envelope.tag_bytes
        offset, last = _PLACE.unpack_from(piece, tag_ends)
    except struct.error:
        raise BadFrame("the piece is too short") from None
    data = piece[tag_ends + _PLACE.size :]
    if envelope.kind > _HALTED or envelope.sent >= FINISHED:
        raise BadFrame("a field of the piece is out of range")
    if not offset + len(data) <= envelope.body_bytes + envelope.rows_bytes <= limit:
        raise BadFrame("the piece does not fit its frame, or the frame is past the limit")
    return Piece(envelope, piece[_ENVELOPE.size : tag_ends], offset, last, data)


class Assembly:
    """One frame, as far as its pieces have come. What is missing reads as lost."""

    def __init__(self, first: Piece) -> None:
        self.envelope = envelope = first.envelope
        self._tag = first.tag
        self._in_slices = bool(slice_bytes(first.tag))
        self._data = bytearray(LOST_BYTE) * (envelope.body_bytes + envelope.rows_bytes)
        self._body_missing = envelope.body_bytes
        self._rows_missing = envelope.rows_bytes

    def add(self, piece: Piece) -> bool:
        """Return whether nothing more is worth waiting for."""
        start, length = piece.offset, len(piece.data)
        self._data[start : start + length] = piece.data
        of_body = min(max(self.envelope.body_bytes - start, 0), length)
        self._body_missing -= of_body
        self._rows_missing -= length - of_body
        if self._body_missing > 0:
            return piece.last and self._in_slices
        return piece.last or self._rows_missing <= 0

    def frame(self, sender: int) -> Frame | None:
        """What is of use, or None if the body is not."""
        envelope = self.envelope
        if envelope.kind != _MESSAGE:
            return Frame(sender, envelope.serial, envelope.sent, _PROMISES[envelope.kind])
        if self._body_missing > 0 and not self._in_slices:
            return None
        data = memoryview(self._data)
        rows = b"" if self._rows_missing else bytes(data[envelope.body_bytes :])
        payload = Payload(self._tag, bytes(data[: envelope.body_bytes]), rows)
        return Frame(sender, envelope.serial, envelope.sent, envelope.sent, payload)
