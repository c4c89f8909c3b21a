"""The two kinds of exchange, and the raw one.

A channel keeps a table with the newest message of each sender, its own among them, in sender
order. The left columns hold what is averaged: the row is normalised over the senders whose message
is still unused. The right columns hold running sums of what is conserved: the full, fixed row
times the table is all that was ever sent this way, and each exchange returns what that has grown
by. So what a lost message carried comes with the next one, and nothing needs acknowledging.
"""

import math
from collections.abc import Callable
from typing import Any, cast

import numpy as np

from netemu.agent.epoch import Weights
from netemu.agent.payload import Payload, is_bounded, pack_object, unpack_object
from netemu.errors import BadFrame, Diverged
from netemu.vectors import Vector

Shape = tuple[int, ...] | None

_CACHED_ROWS = 64
_FOLD_EVERY = 16  # offers
_LONG = 2**16  # numbers, from which a message is quicker shared than copied
_BLOCK = 2**15  # numbers that stay in the processor's cache


def make_channel(
    tag: bytes, me: int, weights: Weights, shapes: tuple[Shape, Shape], renormalise: bool
) -> "Channel":
    kind = Channel if sum(map(_size, shapes)) < _LONG else LongChannel
    return kind(tag, me, weights, shapes, renormalise)


def _size(shape: Shape) -> int:
    return 0 if shape is None else math.prod(shape)


class Channel:
    _product: Callable[[Vector], Vector]  # a row times the table
    _body: Callable[[], bytes]  # this agent's own message

    def __init__(
        self, tag: bytes, me: int, weights: Weights, shapes: tuple[Shape, Shape], renormalise: bool
    ) -> None:
        self._tag = tag
        self._weights = weights
        self._shapes = shapes
        self._flat = all(shape is None or len(shape) == 1 for shape in shapes)
        split, conserved = map(_size, shapes)
        self._left, self._right = slice(split), slice(split, None)
        self._sums = conserved > 0 and not renormalise
        # The running sum is `older` + `newer`. Two parts keep its rounding errors from adding up.
        self._older, self._newer = (
            np.zeros(shapes[1] or conserved),
            np.zeros(shapes[1] or conserved),
        )
        self._offers = 0
        self._received: Vector = np.zeros(conserved)
        self._sequences = [-1] * len(weights.senders)
        self._alone = bytes(sender == me for sender in weights.senders)
        self._unused = bytearray(self._alone)
        self._rows: dict[bytes, tuple[Vector, Vector]] = {}
        places = self._make_table(weights.senders.index(me), split + conserved)
        self._slots = {s: (i, places[i]) for i, s in enumerate(weights.senders) if s != me}

    def put(self, sender: int, sequence: int, body: bytes) -> None:
        """Keep a message, unless it is a duplicate, stale, or from outside this epoch's row."""
        if (slot := self._slots.get(sender)) is None:
            return
        i, place = slot
        if sequence > self._sequences[i]:
            try:
                place[:] = body
            except ValueError:
                raise BadFrame("the body does not fit its channel") from None
            self._sequences[i] = sequence
            self._unused[i] = 1

    def offer(self, average: Vector | None, conserve: Vector | None) -> Payload:
        if average is not None:
            self._own_average[...] = average
        if self._sums and conserve is not None:
            self._newer += conserve
            total = np.add(self._older, self._newer, self._own_conserve)
            self._offers += 1
            if not self._offers % _FOLD_EVERY:
                self._newer -= total - self._older  # what rounding took goes out later
                self._older[...] = total
        elif conserve is not None:
            self._own_conserve[...] = conserve
        body = self._body()
        if not is_bounded(body):
            raise Diverged
        return Payload(self._tag, body)

    def mix(self) -> tuple[Vector, Vector]:
        unused = bytes(self._unused)
        self._unused[:] = self._alone
        left, right = self._rows.get(unused) or self._rows_over(unused)
        mixed = self._product(left)
        average = mixed[self._left]
        conserve = (mixed if right is left else self._product(right))[self._right]
        if self._sums:
            conserve, self._received = conserve - self._received, conserve
        if self._flat:
            return average, conserve
        return _shaped(average, self._shapes[0]), _shaped(conserve, self._shapes[1])

    def _make_table(self, own: int, width: int) -> list[Any]:
        """Return, for each sender, the place that its bytes are assigned to."""
        table = np.zeros((len(self._alone), width))
        self._point_at(table[own])
        self._product, self._body = table.T.dot, table[own].tobytes
        return [row.data.cast("B") for row in table]

    def _point_at(self, own: Vector) -> None:
        self._own_average = own[self._left].reshape(self._shapes[0] or self._left.stop)
        self._own_conserve = own[self._right].reshape(self._older.shape)

    def _rows_over(self, unused: bytes) -> tuple[Vector, Vector]:
        """The weights of the left and the right columns: one object, if one product will do."""
        average, conserve = self._weights.average, self._weights.conserve
        if self._shapes[1] is None:
            left = right = self._heard(average, unused)
        else:
            left = right = conserve if self._sums else self._heard(conserve, unused)
            if self._shapes[0] is not None:
                left = self._heard(average, unused)
                left = right if left.tobytes() == right.tobytes() else left
        if len(self._rows) < _CACHED_ROWS:
            self._rows[unused] = left, right
        return left, right

    def _heard(self, weights: Vector, unused: bytes) -> Vector:
        if all(unused):
            return weights
        row: Vector = weights * np.frombuffer(unused, np.uint8)
        if not (total := row.sum()):
            row, total = np.frombuffer(self._alone, np.uint8).astype(float), 1.0
        row *= weights.sum() / total
        return row


class LongChannel(Channel):
    """Its table refers to the messages, and is copied together only a block at a time."""

    def offer(self, average: Vector | None, conserve: Vector | None) -> Payload:
        self._own.numbers = np.empty_like(self._own.numbers)  # the last may still be on its way
        self._point_at(self._own.numbers)
        return super().offer(average, conserve)

    def _make_table(self, own: int, width: int) -> list[Any]:
        nothing = np.zeros(width)
        messages = [_Message(nothing) for _ in self._alone]
        self._own = mine = messages[own]
        step = max(_BLOCK // len(messages), 1024)

        def product(row: Vector) -> Vector:
            mixed, table = np.empty(width), np.empty((len(messages), step))
            for start in range(0, width, step):
                block = table[:, : width - start]
                for place, message in zip(block, messages, strict=True):
                    place[:] = message.numbers[start : start + step]
                np.dot(row, block, mixed[start : start + step])
            return mixed

        self._product = product
        self._body = lambda: cast("bytes", mine.numbers.data.cast("B"))
        return messages


class _Message:
    def __init__(self, numbers: Vector) -> None:
        self.numbers = numbers

    def __setitem__(self, _: slice, body: bytes) -> None:
        self.numbers = np.frombuffer(body).reshape(self.numbers.shape)


def _shaped(numbers: Vector, shape: Shape) -> Any:
    return numbers if shape is None else numbers.reshape(shape)[()]


class RawChannel:
    """Objects as they are: the newest unused one of each sender."""

    def __init__(self, tag: bytes, me: int, weights: Weights) -> None:
        self._tag = tag
        self._sequences = {sender: -1 for sender in weights.senders if sender != me}
        self._unused: dict[int, Any] = {}

    def put(self, sender: int, sequence: int, body: bytes) -> None:
        if sequence > self._sequences.get(sender, sequence):
            self._unused[sender] = unpack_object(body)
            self._sequences[sender] = sequence

    def offer(self, value: object) -> Payload:
        return Payload(self._tag, pack_object(value))

    def take(self) -> dict[int, Any]:
        unused, self._unused = self._unused, {}
        return dict(sorted(unused.items()))
