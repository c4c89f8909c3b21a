"""What a protocol sees of its agent, for one epoch."""

from collections.abc import Awaitable, Callable, Generator
from dataclasses import dataclass
from functools import cached_property
from types import coroutine
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from netemu.agent.channel import Channel, RawChannel, make_channel
from netemu.agent.epoch import Epoch, Weights
from netemu.agent.payload import NUMBERS, OBJECT, Payload, make_tag
from netemu.agent.setup import Pacing, Setup
from netemu.errors import ProtocolError
from netemu.vectors import Vector
from netemu.weights import Map, Powers

_MOST_CHANNELS = 10_000


@dataclass(slots=True)
class Work:
    """What an agent has done since it was born, over all its epochs."""

    x: Vector
    gradient: Callable[[Vector], Vector]
    rng: np.random.Generator
    iterations: int = 0
    exchanges: int = 0
    gradients: int = 0
    # The counts that are reported leave out the iteration that is under way.
    exchanges_at_yield: int = 0
    gradients_at_yield: int = 0


class Node:
    """The n-th exchange of an iteration meets the neighbours' n-th, unless it names a `channel`."""

    def __init__(self, setup: Setup, work: Work, epoch: Epoch, weights: Weights) -> None:
        self.id = setup.id
        self.x0 = (setup.objective.x0 if setup.protocol.averages else work.x).copy()
        self.rng = work.rng
        self.channels: dict[bytes, Channel | RawChannel] = {}
        self._setup = setup
        self._work = work
        self._epoch = epoch
        self._weights = weights
        self._step = setup.steps.on(epoch.map)
        self._decay_after = setup.steps.decay_after
        self._earlier_iterations = work.iterations
        self._by_key: dict[object, Any] = {}
        self._position = 0
        self._conserved = 0  # a bit for each position of this iteration that conserved
        self._usually_conserved = 0

    def gradient(self, x: Vector) -> Vector:
        """A stochastic gradient of this agent's own f_i."""
        work = self._work
        work.gradients += 1
        return work.gradient(x)

    def step(self, k: int) -> float:
        if self._decay_after is None:
            return self._step
        return self._step / (1 + (self._earlier_iterations + k) / self._decay_after)

    @cached_property
    def shared_rng(self) -> np.random.Generator:
        """Draws the same at every agent."""
        return np.random.default_rng([self._setup.seed, 1])

    def average(self, v: ArrayLike, *, channel: str | None = None) -> Awaitable[Vector]:
        """A·v, normalised over the senders whose message came. Right for parameters."""
        return self._exchange(np.asarray(v), None, channel, 0)

    def conserve(self, v: ArrayLike, *, channel: str | None = None) -> Awaitable[Vector]:
        """A·v, in which what is lost arrives later. Right for trackers and push-sum weights."""
        return self._exchange(None, np.asarray(v), channel, 1)

    def exchange(
        self, *, average: ArrayLike, conserve: ArrayLike, channel: str | None = None
    ) -> Awaitable[tuple[Vector, Vector]]:
        """Both kinds in one message."""
        return self._exchange(np.asarray(average), np.asarray(conserve), channel, None)

    @coroutine
    def broadcast(
        self, payload: object, *, channel: str | None = None
    ) -> Generator[Payload, None, dict[int, Any]]:
        """Send numbers, text, arrays, or tuples and dicts of them. Return {sender: payload}."""
        key = self._position if channel is None else str(channel)
        self._position += channel is None
        raw: RawChannel = self._by_key.get(key) or self._open(key)
        yield raw.offer(payload)
        self._work.exchanges += 1
        return raw.take()

    @cached_property
    def row(self) -> dict[int, float]:
        """The weight of each sender, this agent included."""
        return dict(zip(self._weights.senders, self._weights.average.tolist(), strict=True))

    @property
    def size(self) -> int:
        """The number of agents that this one works with, itself included."""
        return self._map.size

    @property
    def spectral_gap(self) -> float:
        """Of the matrix that the protocol mixes with: θ of W, or 1 − |λ₂| of A."""
        return self._setup.spectral_gap or self._map.gap(self._setup.protocol.matrix)

    def column_sum(self, k: int) -> float:
        """This agent's entry of C_k, the column sums of A^k."""
        return self._column_sums.at(k)

    def diagonal(self, k: int) -> float:
        """This agent's entry of D_k, the diagonal of A^k."""
        return self._diagonals.at(k)

    def end_iteration(self) -> None:
        """Called by the agent at each yield."""
        if self._conserved and self._conserved != self._usually_conserved:
            if self._usually_conserved and self._setup.pacing is Pacing.ASYNC:
                raise ProtocolError(
                    "its iterations differ in their conserve calls, so running sums would get "
                    "mixed up; name each one, as in conserve(y, channel='y')"
                )
            self._usually_conserved = self._conserved
        self._position = self._conserved = 0

    @coroutine
    def _exchange(
        self, average: Vector | None, conserve: Vector | None, name: str | None, part: int | None
    ) -> Generator[Payload, None, Any]:
        key = (
            self._position if name is None else str(name),
            None if average is None else average.shape,
            None if conserve is None else conserve.shape,
        )
        if name is None:
            if conserve is not None:
                self._conserved |= 1 << self._position
            self._position += 1
        channel: Channel = self._by_key.get(key) or self._open(key)
        yield channel.offer(average, conserve)
        self._work.exchanges += 1
        return channel.mix() if part is None else channel.mix()[part]

    def _open(self, key: Any) -> Any:
        if len(self._by_key) >= _MOST_CHANNELS:
            raise ProtocolError(f"it opened {_MOST_CHANNELS} channels; does it ever yield x?")
        numbers = isinstance(key, tuple)
        tag = make_tag(NUMBERS if numbers else OBJECT, self._epoch.name, key)
        self._by_key[key] = self.channels[tag] = (
            make_channel(tag, self.id, self._weights, key[1:], self._setup.renormalise)
            if numbers
            else RawChannel(tag, self.id, self._weights)
        )
        return self.channels[tag]

    @property
    def _map(self) -> Map:
        if self._epoch.map is None:
            raise ProtocolError("it is declared local=True, but reads the map")
        return self._epoch.map

    @property
    def _place(self) -> int:
        return (self._epoch.members or ()).index(self.id)

    @cached_property
    def _column_sums(self) -> Powers:
        return self._map.column_sums(self._place)

    @cached_property
    def _diagonals(self) -> Powers:
        if not self._map.hears_itself:
            raise ProtocolError(
                "it divides by the diagonal of A^k, which has zeros where an agent gives itself "
                "no weight; pull-sum and pull-sum-gt need no diagonal"
            )
        return self._map.diagonals(self._place)
