"""A float32 model's numbers travel as float32, wherever that keeps the run exact.

What is averaged is rounded, and so is what is conserved without running sums. Each rounding error
is carried into the sender's next offer, so the errors never add up. A running sum stays in float64,
since it may grow until float32 would round whole offers away.
"""

import math
from typing import Any

import numpy as np

from netemu.agent.channel import Channel, Shapes
from netemu.agent.payload import Payload, check_payload, single_tag
from netemu.agent.setup import Setup, Sums
from netemu.agent.sliced_channel import SlicedChannel, slices_only_in_float64
from netemu.errors import BadFrame
from netemu.vectors import Vector, to_single

_WORD = 8  # bytes, of which a body is a whole number, as its slices are


def singles_in(shapes: Shapes, setup: Setup) -> int:
    """How many numbers of a message travel as float32. None do where they are fewer than x has."""
    if setup.dtype is not np.float32:
        return 0
    parts = shapes if setup.sums is Sums.NONE else (shapes.average,)
    singles = sum(math.prod(shape) for shape in parts if shape is not None)
    if singles < setup.objective.x0.shape[-1] or slices_only_in_float64(shapes, setup, singles):
        return 0
    return singles


def body_bytes(numbers: int, singles: int) -> int:
    """Of a message with so many numbers, of which so many are float32."""
    return _WORD * (numbers - singles // 2)


class Rounding:
    """To float32, with error feedback."""

    def __init__(self) -> None:
        self._carried: Vector | float = 0.0

    def __call__(self, offer: Vector) -> Vector:
        wanted = offer + self._carried
        rounded = to_single(wanted).astype(np.float64)
        self._carried = wanted - rounded
        return rounded


class SingleChannel:
    """Rounds what is offered to another channel, and halves those numbers on their way.

    That channel's body is a row of `records`: one, or in slices one for each coordinate. The
    float32 numbers lead each record, and a running sum follows, with or without its low words.
    """

    def __init__(
        self, wide: Channel | SlicedChannel, shapes: Shapes, singles: int, records: int
    ) -> None:
        self.mix = wide.mix
        self.review_precision = wide.review_precision
        self._wide = wide
        self._records = records
        self._leading = singles // records
        summed = sum(math.prod(shape) for shape in shapes if shape is not None) - singles
        self._round_average = Rounding()
        self._round_conserve = None if summed else Rounding()
        self._doubles = {  # in each record, by the length of the body
            body_bytes(singles + doubles, singles): doubles // records
            for doubles in (summed, 2 * summed)
        }

    def offer(self, average: Vector | None, conserve: Vector | None) -> Payload:
        """The agent's own message."""
        if average is not None:
            average = self._round_average(average)
        if conserve is not None and self._round_conserve:
            conserve = self._round_conserve(conserve)
        payload = self._wide.offer(average, conserve)
        numbers = np.frombuffer(payload.body).reshape(self._records, -1)
        body = bytearray(body_bytes(numbers.size, self._leading * self._records))
        records = self._records_in(body)
        records["singles"] = numbers[:, : self._leading]
        records["doubles"] = numbers[:, self._leading :]
        return Payload(single_tag(payload.tag), bytes(body))

    def put(self, sender: int, sequence: int, body: bytes) -> None:
        """As `Channel.put`. Only here are the numbers' types known, so here they are checked."""
        records = self._records_in(body)
        parts = records["singles"], records["doubles"]
        wide_body: Any = bytearray(_WORD * sum(part.size for part in parts))
        np.concatenate(parts, axis=1, out=np.frombuffer(wide_body).reshape(self._records, -1))
        check_payload(Payload(self._wide.tag, wide_body))
        self._wide.put(sender, sequence, wide_body)

    def _records_in(self, body: bytes | bytearray) -> Any:
        doubles = self._doubles.get(len(body))
        if doubles is None:
            raise BadFrame("the body does not fit its channel")
        record = [("singles", np.float32, (self._leading,)), ("doubles", np.float64, (doubles,))]
        return np.frombuffer(body, record, count=self._records)
