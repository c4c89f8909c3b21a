"""A channel whose messages travel in slices, each of which is mixed whether or not the others come.

A message that needs a hundred packets hardly ever arrives whole. But a `separable` protocol treats
each coordinate alone, so each coordinate can have losses of its own. The body lists the coordinates
in turn, each with all its values, and a slice holds whole coordinates: what belongs together
arrives together. The numbers of a lost slice read as NaN.
"""

import math
from typing import Any

import numpy as np

from netemu.agent.channel import Channel, Shape, Shapes
from netemu.agent.epoch import Weights
from netemu.agent.payload import Payload, is_bounded
from netemu.agent.setup import Setup, Sums
from netemu.errors import BadFrame, Diverged
from netemu.vectors import Vector

_NUMBER_BYTES, _SINGLE_BYTES = 8, 4
_LONGEST_SLICE = (2**16 - 1) * _NUMBER_BYTES  # which is what a tag can say


def words_in_a_slice(shapes: Shapes, setup: Setup, singles: int) -> int:
    """0 for a message that stays whole: it fits a packet, or is not laid out by coordinate.

    A word is 8 bytes. So many of the message's numbers, `singles`, take only 4.
    """
    if not _is_sliceable(shapes, setup):
        return 0
    [coordinates] = setup.objective.x0.shape
    plain, with_low_words = _coordinate_bytes(shapes, singles // coordinates)
    usual = with_low_words if setup.sums is Sums.DOUBLE_DOUBLE else plain
    room = min(setup.slice_room, _LONGEST_SLICE) // _NUMBER_BYTES * _NUMBER_BYTES
    if usual * coordinates <= room:
        return 0
    return (room - room % _shortest_slice(shapes, singles // coordinates)) // _NUMBER_BYTES


def slices_only_in_float64(shapes: Shapes, setup: Setup, singles: int) -> bool:
    """Mixing the two precisions lengthens the shortest slice, which may then fit no packet."""
    if not words_in_a_slice(shapes, setup, singles=0):
        return False
    return _shortest_slice(shapes, singles // len(setup.objective.x0)) > setup.slice_room


def _is_sliceable(shapes: Shapes, setup: Setup) -> bool:
    if not setup.slice_room:
        return False
    return all(shape is None or shape[-1:] == setup.objective.x0.shape for shape in shapes)


def _coordinate_bytes(shapes: Shapes, singles: int) -> tuple[int, int]:
    """Of one coordinate with so many float32 values: without a sum's low words, and with them."""
    plain = _NUMBER_BYTES * (_values(shapes.average) + _values(shapes.conserve))
    plain -= _SINGLE_BYTES * singles
    return plain, plain + _NUMBER_BYTES * _values(shapes.conserve)


def _shortest_slice(shapes: Shapes, singles: int) -> int:
    """In bytes. It holds whole coordinates, also if a sum takes on its low words later."""
    return math.lcm(_NUMBER_BYTES, *_coordinate_bytes(shapes, singles))


class SlicedChannel:
    """As `Channel`. The last axis of each of its `shapes` runs over the coordinates."""

    def __init__(self, tag: bytes, me: int, weights: Weights, shapes: Shapes, sums: Sums) -> None:
        self.tag = tag
        self._sequences = {sender: -1 for sender in weights.senders if sender != me}
        self._coordinates = (shapes.average or shapes.conserve or (0,))[-1]
        self._averaged = _values(shapes.average)
        self._lengths = {self._averaged + _values(shapes.conserve)}  # in values a coordinate
        self._average: _Mean | None = None
        self._conserve: _Mean | _Sum | None = None
        if shapes.average is not None:
            self._average = _Mean(me, weights.senders, weights.average, shapes.average)
        if shapes.conserve is not None and sums is Sums.NONE:
            self._conserve = _Mean(me, weights.senders, weights.conserve, shapes.conserve)
        elif shapes.conserve is not None:
            self._conserve = _Sum(me, weights, shapes.conserve, sums)
            self._lengths.add(self._averaged + 2 * _values(shapes.conserve))

    def offer(self, average: Vector | None, conserve: Vector | None) -> Payload:
        """The agent's own message."""
        parts = []
        if self._average and average is not None:
            parts.append(self._average.offer(average))
        if self._conserve and conserve is not None:
            parts.append(self._conserve.offer(conserve))
        body = np.concatenate(parts).T.tobytes()
        if not is_bounded(body):
            raise Diverged
        return Payload(self.tag, body)

    def put(self, sender: int, sequence: int, body: bytes) -> None:
        """Keep the slices that came, unless the message is a duplicate, stale, or a stranger's."""
        if sequence <= self._sequences.get(sender, sequence):
            return
        length, left_over = divmod(len(body), _NUMBER_BYTES * self._coordinates)
        if left_over or length not in self._lengths:
            raise BadFrame("the body does not fit its channel")
        self._sequences[sender] = sequence
        values = np.frombuffer(body).reshape(self._coordinates, length).T
        if self._average:
            self._average.put(sender, values[: self._averaged])
        if self._conserve:
            self._conserve.put(sender, values[self._averaged :])

    def mix(self) -> tuple[Any, Any]:
        """What `average` and `conserve` return."""
        average = self._average.mix() if self._average else None
        conserve = self._conserve.mix() if self._conserve else None
        return average, conserve

    def review_precision(self, *, at_rest: bool) -> None:
        """As `Channel.review_precision`."""
        if isinstance(self._conserve, _Sum):
            self._conserve.channel.review_precision(at_rest=at_rest)


class _Mean:
    """Each number is the weighted mean over the senders whose slice of it is still unused."""

    def __init__(
        self, me: int, senders: tuple[int, ...], weights: Vector, shape: tuple[int, ...]
    ) -> None:
        self._me = me
        self._shape = shape
        self._weights = dict(zip(senders, weights.tolist(), strict=True))
        self._total = float(weights.sum())
        self._own = np.zeros((_values(shape), shape[-1]))
        self._unused: dict[int, Vector] = {}

    def offer(self, value: Vector) -> Vector:
        self._own[...] = value.reshape(self._own.shape)
        return self._own

    def put(self, sender: int, values: Vector) -> None:
        if sender in self._unused:
            values = np.where(np.isnan(values), self._unused[sender], values)
        self._unused[sender] = values

    def mix(self) -> Vector:
        own, unused, self._unused = self._own, self._unused, {}
        pull = np.zeros(own.shape)  # towards the others, so that it is 0 where none was heard
        heard = np.full(own.shape, self._weights[self._me])
        for sender in sorted(unused):
            weight, gap = self._weights[sender], unused[sender] - own
            lost = np.isnan(gap)
            gap[lost] = 0
            pull += weight * gap
            heard += weight * ~lost
        np.divide(pull, heard, out=pull, where=heard > 0)
        mixed: Vector = self._total * (own + pull)
        return mixed.reshape(self._shape)


class _Sum:
    """A lost slice leaves its sender's running sum as it last was, so a `Channel` does the rest."""

    def __init__(self, me: int, weights: Weights, shape: tuple[int, ...], sums: Sums) -> None:
        self.channel = Channel(b"", me, weights, Shapes(None, shape), sums)
        self._coordinates = shape[-1]
        high_and_low = 2 * _values(shape), shape[-1]
        self._newest = {other: np.zeros(high_and_low) for other in weights.senders if other != me}
        self._messages = 0

    def offer(self, value: Vector) -> Vector:
        body = self.channel.offer(None, value).body
        return np.frombuffer(body).reshape(-1, self._coordinates)

    def put(self, sender: int, values: Vector) -> None:
        newest = self._newest[sender][: len(values)]
        np.copyto(newest, values, where=~np.isnan(values))
        self._messages += 1
        self.channel.put(sender, self._messages, newest.tobytes())

    def mix(self) -> Vector:
        _, conserved = self.channel.mix()
        return conserved


def _values(shape: Shape) -> int:
    """How many a coordinate has in a part of this shape."""
    return 0 if shape is None else math.prod(shape[:-1])
