"""The two kinds of exchange, and the raw one.

A channel keeps a table with the newest message of each sender, its own among them, in sender
order. The left columns hold what is averaged: the row is normalised over the senders whose message
is still unused. The right columns hold running sums of what is conserved: the full, fixed row
times the table is all that was ever sent this way, and each exchange returns what that has grown
by. So what a lost message carried comes with the next one, and nothing needs acknowledging.
"""

import math
from typing import Any

import numpy as np

from netemu.agent.epoch import Weights
from netemu.agent.payload import BLOWN_UP, Payload, pack_object, unpack_object
from netemu.errors import BadFrame, Diverged
from netemu.weights import Vector

Shape = tuple[int, ...] | None

_CACHED_ROWS = 64


def require_bounded(numbers: Vector) -> None:
    if not numbers.dot(numbers) < BLOWN_UP:
        raise Diverged


class Channel:
    def __init__(
        self, tag: bytes, me: int, weights: Weights, shapes: tuple[Shape, Shape], renormalise: bool
    ) -> None:
        self._tag = tag
        self._weights = weights
        self._shapes = shapes
        self._flat = all(shape is None or len(shape) == 1 for shape in shapes)
        self._split, conserved = (0 if shape is None else math.prod(shape) for shape in shapes)
        self._sums = conserved > 0 and not renormalise
        self._renormalises = self._split > 0 or not self._sums
        self._table = np.zeros((len(weights.senders), self._split + conserved))
        self._slots = {
            sender: (i, self._table[i].data.cast("B")) for i, sender in enumerate(weights.senders)
        }
        own, _ = self._slots.pop(me)
        self._own = self._table[own]
        self._own_average = self._own[: self._split].reshape(shapes[0] or self._split)
        self._own_conserve = self._own[self._split :].reshape(shapes[1] or conserved)
        self._unsent = np.zeros_like(self._own_conserve)
        self._received: Vector = np.zeros(conserved)
        self._sequences = [-1] * len(weights.senders)
        self._alone = bytes(sender == me for sender in weights.senders)
        self._unused = bytearray(self._alone)
        self._rows: dict[bytes, tuple[Vector, Vector]] = {}

    def put(self, sender: int, sequence: int, body: bytes) -> None:
        """Keep a message, unless it is a duplicate, stale, or from outside this epoch's row."""
        if (slot := self._slots.get(sender)) is None:
            return
        i, memory = slot
        if sequence > self._sequences[i]:
            try:
                memory[:] = body
            except ValueError:
                raise BadFrame("the body does not fit its channel") from None
            self._sequences[i] = sequence
            self._unused[i] = 1

    def offer(self, average: Vector | None, conserve: Vector | None) -> Payload:
        if average is not None:
            self._own_average[...] = average
        if self._sums:
            # Kahan's summation: what rounding takes from one offer goes out with the next.
            total, unsent = self._own_conserve, self._unsent
            unsent += conserve
            before = total.copy()
            total += unsent
            before -= total
            unsent += before
        elif conserve is not None:
            self._own_conserve[...] = conserve
        require_bounded(self._own)
        return self._tag, self._own.tobytes(), b""

    def mix(self) -> tuple[Vector, Vector]:
        row = full = self._weights.conserve
        if self._renormalises:
            unused = bytes(self._unused)
            self._unused[:] = self._alone
            if (rows := self._rows.get(unused)) is None:
                rows = self._rows_over(unused)
            row, full = rows
        mixed = row.dot(self._table)
        average, conserve = mixed[: self._split], mixed[self._split :]
        if full is not row:
            conserve = full.dot(self._table)[self._split :]
        if self._sums:
            conserve, self._received = conserve - self._received, conserve
        if self._flat:
            return average, conserve
        return _shaped(average, self._shapes[0]), _shaped(conserve, self._shapes[1])

    def _rows_over(self, unused: bytes) -> tuple[Vector, Vector]:
        """The weights of the left and the right columns: one object, if one product will do."""
        left = right = self._heard(self._weights.average, unused)
        if self._shapes[1] is not None:
            right = self._weights.conserve
            right = right if self._sums else self._heard(right, unused)
            if not self._split or left is right or left.tobytes() == right.tobytes():
                left = right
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
        return self._tag, pack_object(value), b""

    def take(self) -> dict[int, Any]:
        unused, self._unused = self._unused, {}
        return dict(sorted(unused.items()))
