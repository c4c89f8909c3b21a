"""The `Node` of all agents: wherever one agent has a value, it has a row for each."""

import math
from collections.abc import Generator, Sequence
from functools import cached_property
from types import coroutine
from typing import Any, NoReturn, Protocol, cast

import numpy as np
from numpy.typing import ArrayLike

from netemu.agent import Epoch, Node, Payload, Setup
from netemu.agent.channel import Shapes
from netemu.agent.epoch import Weights
from netemu.agent.payload import NUMBERS, make_tag
from netemu.agent.setup import Sums
from netemu.agent.single_channel import Rounding, body_bytes, singles_in
from netemu.agent.work import Work
from netemu.arrays.channel import Averaged, Conserved, Latecomers, Round
from netemu.arrays.pacing import Pace, require_bounded
from netemu.arrays.products import StackedPowers
from netemu.arrays.varying import VaryingPart, turns_of
from netemu.errors import ProtocolError
from netemu.network.frame import charged_size
from netemu.objectives.stacked import StackedObjective
from netemu.plan.draft import Draft
from netemu.vectors import Vector

# Any other member of `Node`, present or future, is refused.
_STACKED = {
    *("x0", "id", "gradient", "value", "prox", "step", "iteration", "log", "shared_rng"),
    *("average", "conserve", "exchange", "behind", "end_iteration"),
    *("size", "spectral_gap", "column_sum", "diagonal", "push_weight"),
}
_HEADER_BYTES = charged_size(Payload(make_tag(NUMBERS, b"", None)))
_LOOK_EVERY = 11  # exchanges; a prime, so that each of an iteration's gets its turn
_LARGE = 1e30  # a sum of squares from which a run may blow up before the next look
MOST_DIAGONALS = 10_000  # agents; each power of A then takes 800 MB
TOO_MANY_DIAGONALS = (
    f"it reads the diagonal of A^k, and for more than {MOST_DIAGONALS:,} agents A^k is too large "
    "to hold; pull-sum and pull-sum-gt need no diagonal"
)


class _Mixed(Protocol):
    """One part of a channel, of so many `numbers` in each message."""

    @property
    def numbers(self) -> int: ...

    def mix(self, offered: Vector, now: Round | None) -> Vector: ...


class _Reshaped:
    """A part of which each agent has a number, or a matrix, and not a vector."""

    def __init__(self, part: _Mixed) -> None:
        self._part = part

    @property
    def numbers(self) -> int:
        return self._part.numbers

    def mix(self, offered: Vector, now: Round | None) -> Vector:
        return self._part.mix(offered.reshape(len(offered), -1), now).reshape(offered.shape)


class _Rounded:
    """A part that travels as float32."""

    def __init__(self, part: _Mixed) -> None:
        self.numbers = part.numbers
        self._part = part
        self._round = Rounding()

    def mix(self, offered: Vector, now: Round | None) -> Vector:
        return self._part.mix(self._round(offered), now)


class _Channel:
    """Its two parts, of which one may be None, and the `size` of a message in bytes."""

    def __init__(self, averaged: Any, conserved: Any, singles: int) -> None:
        self.averaged = averaged
        self.conserved = conserved
        self._singles = singles
        self.measure()

    def measure(self) -> None:
        """Again, since a part may have begun to send low words."""
        numbers = sum(part.numbers for part in (self.averaged, self.conserved) if part)
        self.size = _HEADER_BYTES + body_bytes(numbers, self._singles)


class StackedNode(Node):
    """x0 and a gradient are (agents, dimension), and `id`, `value` and the powers are columns."""

    def __init__(self, draft: Draft, setup: Setup, work: Work, pace: Pace) -> None:
        edges = draft.network.map
        epoch = Epoch(map=edges if setup.discovery.depth == "map" else None)
        super().__init__(setup, work, epoch, cast("Weights", None))
        self.id = np.arange(edges.size)[:, None]  # type: ignore[assignment]
        self._edges = edges
        self._turns = turns_of(draft.method)
        self._objective = cast("StackedObjective", setup.objective)
        self._pace = pace
        self._latecomers = Latecomers(edges)
        self._next_look, self._look_every = 0, _LOOK_EVERY
        self._conserved_parts: list[Conserved] = []

    def gradient(self, x: Vector, rows: ArrayLike | slice | None = None) -> Vector:
        """Every agent's, each from a minibatch of its own."""
        if rows is not None:
            _refuse("gradient(x, rows)")
        work = self._work
        work.gradients += 1
        return work.gradient(x)

    def value(self, x: Vector, rows: ArrayLike | slice | None = None) -> Any:
        """Every agent's f_i, at its own row of x."""
        if rows is not None:
            _refuse("value(x, rows)")
        return self._objective.values(x)

    def prox(self, v: Vector, step: float) -> Vector:
        """Every agent's proximal point."""
        return self._objective.prox(v, step)

    def log(self, **values: Any) -> None:
        """The mean of one number an agent. A lone number may be a sum over all of them."""
        for name, value in values.items():
            if np.size(value) != self._edges.size:
                _refuse(f"log({name}=...) without a number for each agent")
            super().log(**{name: np.mean(value)})

    def column_sum(self, k: int) -> Any:
        """C_k, as a column."""
        return self._stacked_column_sums.at(k)

    def push_weight(self, k: int) -> Any:
        """B^k 1, as a column."""
        return self._stacked_push_weights.at(k)

    def diagonal(self, k: int) -> Any:
        """D_k, as a column."""
        return self._stacked_diagonals.at(k)

    @coroutine
    def _exchange(
        self, average: Vector | None, conserve: Vector | None, name: str | None, part: int | None
    ) -> Generator[Payload, None, Any]:
        key = self._channel_key(average, conserve, name)
        channel: _Channel = self._by_key.get(key) or self._open_parts(key)
        if self._work.exchanges >= self._next_look:
            self._look_for_divergence(average, conserve)
        now = self._pace.exchange(channel.size)
        self._count_exchange()
        if now:
            self._work.behind = self._latecomers.reached(now)  # type: ignore[assignment]
        if conserve is None:
            return channel.averaged.mix(average, now)
        if average is None:
            return channel.conserved.mix(conserve, now)
        return channel.averaged.mix(average, now), channel.conserved.mix(conserve, now)
        yield  # an exchange is awaited, though it never waits

    def _look_for_divergence(self, *parts: Vector | None) -> None:
        """Now and then, and at every exchange once numbers have been large."""
        for part in parts:
            if part is not None and require_bounded(part) > _LARGE:
                self._look_every = 1
        self._next_look = self._work.exchanges + self._look_every

    def _open_parts(self, key: tuple[Any, ...]) -> Any:
        _, *shapes = key
        averaged = self._open_part(shapes[0], conserves=False)
        conserved = self._open_part(shapes[1], conserves=True)
        agents_axes = self.x0.ndim - 1
        of_one_agent = Shapes(*(shape and shape[agents_axes:] for shape in shapes))
        singles = singles_in(of_one_agent, self._setup)
        if singles and averaged:
            averaged = _Rounded(averaged)
        if singles and conserved and self._setup.sums is Sums.NONE:
            conserved = _Rounded(conserved)
        channel: Any = _Channel(averaged, conserved, singles)
        return self._register(key, make_tag(NUMBERS, b"", key), channel)

    def _open_part(self, shape: tuple[int, ...] | None, *, conserves: bool) -> _Mixed | None:
        if shape is None:
            return None
        edges, sums, layers = self._edges, self._setup.sums, self.x0.shape[:-2]
        own_shape = shape[len(layers) + 1 :]
        width = math.prod(own_shape)
        if shape != (*layers, edges.size, *own_shape):
            raise ProtocolError(f"it sent an array of shape {shape}, which has no row an agent")
        part: _Mixed
        if self._turns:
            part = VaryingPart(self._turns, self._latest_exchange, width, conserves=conserves)
        else:
            weights = self._matrices[conserves]
            if conserves and sums is not Sums.NONE:
                part = Conserved(edges, weights, width, layers, sums)
                self._conserved_parts.append(part)
            else:
                part = Averaged(edges, weights, width, layers)
        return part if len(own_shape) == 1 else _Reshaped(part)

    def _latest_exchange(self) -> int:
        return self._work.exchanges - 1

    def _review_sums(self, at_rest: Any) -> None:
        for part in self._conserved_parts:
            part.review_precision(at_rest)
        for channel in self._by_key.values():
            channel.measure()

    @cached_property
    def _matrices(self) -> tuple[Vector, Vector]:
        return self._edges.matrices(self._setup.protocol.matrix)

    @cached_property
    def _stacked_column_sums(self) -> StackedPowers:
        return StackedPowers.column_sums(self._map)

    @cached_property
    def _stacked_push_weights(self) -> StackedPowers:
        return StackedPowers(np.ones(self._map.size), self._map.times_push, lambda weights: weights)

    @cached_property
    def _stacked_diagonals(self) -> StackedPowers:
        if self._map.size > MOST_DIAGONALS:
            raise ProtocolError(TOO_MANY_DIAGONALS)
        return StackedPowers.diagonals(self._map)


class AbreastNode(StackedNode):
    """Of a run at each of several steps. x0 is (runs, agents, dimension)."""

    def __init__(
        self, steps: Sequence[float], draft: Draft, setup: Setup, work: Work, pace: Pace
    ) -> None:
        super().__init__(draft, setup, work, pace)
        self._steps = np.array(steps)[:, None, None]

    def step(self, k: int) -> Any:
        """One for each run, along the first axis."""
        if self._schedule is None:
            return self._steps
        steps = [self._schedule.apply(step, k) for step in self._steps.ravel().tolist()]
        return np.reshape(steps, self._steps.shape)


def _refuse(member: str) -> NoReturn:
    raise ProtocolError(f"it uses node.{member}, which has no stacked form")


def _refused(member: str) -> property:
    return property(lambda _: _refuse(member), lambda _, __: None)


for _member in ("rng", *vars(Node)):
    if not _member.startswith("_") and _member not in _STACKED:
        setattr(StackedNode, _member, _refused(_member))
