"""One channel of numbers: the two kinds of exchange, `average` and `conserve`.

A message holds what is averaged, and then what is conserved. For the first, the row is normalised
over the senders whose message is still unused. For the second, a message holds its sender's running
sum, the full row is used, and an exchange returns what the product has grown by. So what a lost
message carried comes with the next one, and nothing needs acknowledging.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from netemu.agent.epoch import Weights
from netemu.agent.payload import Payload, is_bounded
from netemu.agent.setup import Sums
from netemu.agent.sums import ExactGrowth, RunningSum
from netemu.agent.table import make_table
from netemu.errors import BadFrame, Diverged
from netemu.vectors import Vector

Shape = tuple[int, ...] | None

_CACHED_ROWS = 64  # patterns of missing senders; a large row has too many to keep them all


class Shapes(NamedTuple):
    """Of the two parts of a message. A part that it lacks has None."""

    average: Shape
    conserve: Shape


class Channel:
    """An exchange is `offer`, then `put` for each message that comes, and then `mix`."""

    def __init__(self, tag: bytes, me: int, weights: Weights, shapes: Shapes, sums: Sums) -> None:
        self.tag = tag
        self._weights = weights
        self._shapes = shapes
        self._flat = all(shape is None or len(shape) == 1 for shape in shapes)
        averaged, conserved = map(_size, shapes)
        self._averaged, self._conserved = slice(averaged), slice(averaged, None)
        self._own_place = weights.senders.index(me)
        self._table = make_table(len(weights.senders), self._own_place, averaged + conserved)
        self._point_at_own_message()
        self._slots = {
            sender: (i, self._table.places[i])
            for i, sender in enumerate(weights.senders)
            if sender != me
        }
        self._sequences = [-1] * len(weights.senders)
        # One byte a sender says whether its message is unused. The agent's own always is.
        self._only_own = bytes(sender == me for sender in weights.senders)
        self._unused = bytearray(self._only_own)
        self._rows: dict[bytes, tuple[Vector, Vector]] = {}
        self._sum: RunningSum | None = None
        if conserved and sums is not Sums.NONE:
            self._sum = RunningSum(self._own_conserve.shape)
        self._returned: Vector = np.zeros(conserved)  # by all exchanges so far
        self._sends_low_words = sums is Sums.DOUBLE_DOUBLE
        self._exact: ExactGrowth | None = None

    def offer(self, average: Vector | None, conserve: Vector | None) -> Payload:
        """The agent's own message."""
        if self._table.renews_own:
            self._table.renew_own()  # the last one may still be on its way
            self._point_at_own_message()
        if average is not None:
            self._own_average[...] = average
        if conserve is None:
            body = self._table.own_body()
        elif self._sum is None:
            self._own_conserve[...] = conserve
            body = self._table.own_body()
        elif not self._sends_low_words:
            self._sum.add(conserve, self._own_conserve)
            body = self._table.own_body()
        else:
            self._sum.add_exactly(conserve, self._own_conserve)
            self._exact_growth().lows[self._own_place] = self._sum.low.ravel()
            body = bytes(self._table.own_body()) + self._sum.low.tobytes()
        if not is_bounded(body):
            raise Diverged
        return Payload(self.tag, body)

    def put(self, sender: int, sequence: int, body: bytes) -> None:
        """Keep a message, unless it is a duplicate, stale, or from outside this epoch's row."""
        slot = self._slots.get(sender)
        if slot is None:
            return
        i, place = slot
        if sequence > self._sequences[i]:
            try:
                place[:] = body
            except ValueError:
                self._put_with_low_words(i, body)
            self._sequences[i] = sequence
            self._unused[i] = 1

    def mix(self) -> tuple[Vector, Vector]:
        """What `average` and `conserve` return."""
        unused = bytes(self._unused)
        self._unused[:] = self._only_own
        average_row, conserve_row = self._rows.get(unused) or self._rows_over(unused)
        mixed = self._table.times(average_row)
        average = mixed[self._averaged]
        if self._exact is not None:
            conserve = self._exact.take(self._table.as_array()[:, self._conserved])
        else:
            if conserve_row is not average_row:
                mixed = self._table.times(conserve_row)
            conserve = mixed[self._conserved]
            if self._sum is not None:
                conserve, self._returned = conserve - self._returned, conserve
        if self._flat:
            return average, conserve
        return _shaped(average, self._shapes.average), _shaped(conserve, self._shapes.conserve)

    def review_precision(self, *, at_rest: bool) -> None:
        """A sum that goes on growing while x is `at_rest` is a mass's, and needs its low words."""
        if self._sum and self._sum.has_grown() and at_rest:
            self._sends_low_words = True

    def _put_with_low_words(self, i: int, body: bytes) -> None:
        length = self._table.own.nbytes
        if not self._sum or len(body) != length + self._returned.nbytes:
            raise BadFrame("the body does not fit its channel") from None
        self._table.places[i][:] = body[:length]
        self._exact_growth().lows[i] = np.frombuffer(body[length:])

    def _exact_growth(self) -> ExactGrowth:
        self._exact = self._exact or ExactGrowth(self._weights.conserve, self._returned)
        return self._exact

    def _point_at_own_message(self) -> None:
        own, shapes = self._table.own, self._shapes
        self._own_average = own[self._averaged].reshape(shapes.average or _size(shapes.average))
        self._own_conserve = own[self._conserved].reshape(shapes.conserve or _size(shapes.conserve))

    def _rows_over(self, unused: bytes) -> tuple[Vector, Vector]:
        """The weights for the two parts. They are one object where one product will do."""
        rows = []
        if self._shapes.average is not None:
            rows.append(self._normalised(self._weights.average, unused))
        if self._sum:
            rows.append(self._weights.conserve)
        elif self._shapes.conserve is not None:
            rows.append(self._normalised(self._weights.conserve, unused))
        average_row, conserve_row = rows[0], rows[-1]
        if average_row.tobytes() == conserve_row.tobytes():
            average_row = conserve_row
        if len(self._rows) < _CACHED_ROWS:
            self._rows[unused] = average_row, conserve_row
        return average_row, conserve_row

    def _normalised(self, weights: Vector, unused: bytes) -> Vector:
        """The same total weight, shared among the senders whose message is unused."""
        if all(unused):
            return weights
        row: Vector = weights * np.frombuffer(unused, np.uint8)
        total = row.sum()
        if not total:  # an agent that gives itself no weight has heard nobody
            row, total = np.frombuffer(self._only_own, np.uint8).astype(float), 1.0
        row *= weights.sum() / total
        return row


def _size(shape: Shape) -> int:
    return 0 if shape is None else math.prod(shape)


def _shaped(numbers: Vector, shape: Shape) -> Any:
    return numbers if shape is None else numbers.reshape(shape)[()]
