"""What a protocol sees of its agent, for one epoch."""

from bisect import bisect_left
from collections.abc import Awaitable, Generator, Iterator, Mapping
from functools import cached_property
from types import coroutine
from typing import Any, SupportsFloat, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from netemu.agent.channel import Channel, Shapes
from netemu.agent.epoch import Epoch, Weights
from netemu.agent.oracle import Oracle, oracle_of
from netemu.agent.payload import NUMBERS, OBJECT, Payload, make_sliced_tag, make_tag, single_tag
from netemu.agent.raw_channel import RawChannel, UnfilteredChannel
from netemu.agent.schedule import CONSTANT
from netemu.agent.setup import Pacing, Setup
from netemu.agent.single_channel import SingleChannel, singles_in
from netemu.agent.sliced_channel import SlicedChannel, words_in_a_slice
from netemu.agent.varying_channel import VaryingChannel
from netemu.agent.work import SHARED_STREAM, Work
from netemu.errors import ProtocolError
from netemu.vectors import Indices, Vector
from netemu.weights import Map, Powers

LONGEST_CYCLE = 1000  # iterations without an exchange, in which an agent hears nobody
_LONGEST_ITERATION = 10_000  # exchanges; a protocol with more has forgotten to yield
_MOST_CHANNELS = 10_000
_MOST_LOGGED = 100  # names; a protocol with more has put a count into them
_PRECISION_REVIEW = 64  # iterations, over which a mass's sum grows by far more than rounding
_AT_REST = 2.0**-30  # of x: above the rounding of sums of up to ten million offers
_AVERAGE, _CONSERVE = 0, 1  # places in what `Channel.mix` returns

AnyChannel = Channel | SlicedChannel | SingleChannel | RawChannel
_Objects = TypeVar("_Objects", bound=RawChannel)


class Node:
    """One agent, as its protocol sees it: its gradient, its step, and exchanges with its senders.

    The n-th exchange of an iteration meets the neighbours' n-th, unless it names a `channel`.

    Attributes:
        id: The agent's position, from 0.
        x0: Where to start. After a change of the map, that is the agent's current x.
        rng: The agent's own NumPy generator.
        dtype: The type in which the model's numbers travel: float32 for a neural network.
        in_lockstep: Whether pacing is sync, so that no message is ever missed.
    """

    def __init__(self, setup: Setup, work: Work, epoch: Epoch, weights: Weights) -> None:
        self.id = setup.id
        self.x0 = (setup.objective.x0 if setup.protocol.averages else work.x).copy()
        self.rng = work.rng
        self.dtype = setup.dtype
        self.in_lockstep = setup.pacing is Pacing.SYNC
        self.channels: dict[bytes, AnyChannel] = {}  # by tag, for the agent to fill
        self._setup = setup
        self._work = work
        work.channel_names.clear()
        self._epoch = epoch
        self._weights = weights
        self._step = setup.steps.on(epoch)
        self._schedule = None if setup.schedule == CONSTANT else setup.schedule
        self._earlier_iterations = work.iterations
        self._async = setup.pacing is Pacing.ASYNC
        self._logging: dict[str, float] = {}  # in this iteration
        self._by_key: dict[object, Any] = {}
        self._position = 0  # of the next unnamed exchange in this iteration
        self._conserved = 0  # a bit for each position of this iteration that conserved
        self._usually_conserved = 0
        self._last_exchanged = work.iterations
        self._most_exchanges = work.exchanges + _LONGEST_ITERATION
        self._reviewed_x = work.x

    def gradient(self, x: Vector, rows: ArrayLike | slice | None = None) -> Vector:
        """An unbiased estimate of ∇f_i(x), from a fresh minibatch or from just these `rows`.

        A minibatch counts as one gradient, and takes `agents.compute` of time. Other rows count
        and take in proportion to their number.
        """
        work = self._work
        if rows is None:
            work.gradients += 1
            return work.gradient(x)
        chosen = self._indices(rows)
        work.gradients += len(chosen) / self._oracle.batch
        work.chose_rows = True
        return self._oracle.gradient(x, chosen)

    def value(self, x: Vector, rows: ArrayLike | slice | None = None) -> float:
        """f_i(x) without its non-smooth term, or an estimate from `rows`. It takes no time."""
        return self._oracle.value(x, None if rows is None else self._indices(rows))

    def prox(self, v: Vector, step: float) -> Vector:
        """The proximal point of `step` times the non-smooth term. With no such term it is v."""
        self._work.took_prox = True
        return self._oracle.prox(v, step)

    @property
    def rows(self) -> int:
        """The number of this agent's rows of data."""
        return self._oracle.rows

    def sample(self) -> Indices:
        """The indices of one fresh minibatch: `problem.batch` rows, or all of them."""
        rows, batch = self._oracle.rows, self._oracle.batch
        start = self._work.sampling.integers(rows) if batch < rows else 0
        return np.arange(start, start + batch) % rows

    @property
    def iteration(self) -> int:
        """The iterations that this agent has done since it was born, over all epochs."""
        return self._work.iterations

    @property
    def behind(self) -> bool:
        """Whether, in the latest exchange, a late message came or this agent missed a turn.

        A message is late if it has missed its window. An agent misses turns by being slow.
        """
        return self._work.behind

    def log(self, **values: SupportsFloat) -> None:
        """Record numbers of your own, as in `log(drift=0.1)`.

        Each name becomes a column of metrics.csv: the mean over the agents of the latest values.
        """
        for name, value in values.items():
            try:
                self._logging[name] = float(value)
            except (TypeError, ValueError):
                raise TypeError(f"log takes one number for each name, and {name} is not") from None

    def step(self, k: int) -> float:
        """The step for the protocol's iteration k, under `protocol.schedule`."""
        if self._schedule is None:
            return self._step
        return self._schedule.apply(self._step, self._earlier_iterations + self._work.missed + k)

    @cached_property
    def shared_rng(self) -> np.random.Generator:
        """A NumPy generator that draws the same at every agent."""
        return np.random.default_rng([self._setup.seed, SHARED_STREAM])

    def average(self, v: ArrayLike, *, channel: str | None = None) -> Awaitable[Vector]:
        """A·v, normalised over the senders whose message came. Right for parameters."""
        return self._exchange(np.asarray(v), None, channel, _AVERAGE)

    def conserve(self, v: ArrayLike, *, channel: str | None = None) -> Awaitable[Vector]:
        """A·v, in which what is lost arrives later. Right for trackers and push-sum weights."""
        return self._exchange(None, np.asarray(v), channel, _CONSERVE)

    def exchange(
        self, *, average: ArrayLike, conserve: ArrayLike, channel: str | None = None
    ) -> Awaitable[tuple[Vector, Vector]]:
        """`average` and `conserve` in one message. It returns the pair."""
        return self._exchange(np.asarray(average), np.asarray(conserve), channel, None)

    @coroutine
    def broadcast(
        self, payload: object, *, channel: str | None = None
    ) -> Generator[Payload, None, dict[int, Any]]:
        """Send numbers, text, arrays, or tuples and dicts of them. Return {sender: payload}.

        With a payload of None the agent stays silent, at no cost in bytes, and only listens.
        """
        objects = self._object_channel(channel, RawChannel)
        yield from self._say_to_all(objects, payload)
        return objects.take()

    @coroutine
    def send(
        self, payloads: Mapping[int, object], *, channel: str | None = None
    ) -> Generator[Payload, None, dict[int, Any]]:
        """As `broadcast`, with its own payload, or none, for each neighbour.

        An agent can address only those that it hears, so it needs two-way links.
        """
        objects = self._object_channel(channel, RawChannel)
        yield from self._say_to_each(objects, payloads)
        return objects.take()

    @coroutine
    def broadcast_raw(
        self, payload: object, *, channel: str | None = None
    ) -> Generator[Payload, None, list[tuple[int, Any]]]:
        """As `broadcast`, but return every (sender, payload) that has come, in order of arrival.

        Nothing is filtered: a duplicate is there twice, and a message that was overtaken is there
        after the newer one. Only those of other epochs are left out.
        """
        self._work.hears_raw = True
        objects = self._object_channel(channel, UnfilteredChannel)
        yield from self._say_to_all(objects, payload)
        return objects.take_all()

    @coroutine
    def send_raw(
        self, payloads: Mapping[int, object], *, channel: str | None = None
    ) -> Generator[Payload, None, list[tuple[int, Any]]]:
        """It sends as `send` does, and returns what `broadcast_raw` does."""
        self._work.hears_raw = True
        objects = self._object_channel(channel, UnfilteredChannel)
        yield from self._say_to_each(objects, payloads)
        return objects.take_all()

    @property
    def row(self) -> dict[int, float]:
        """The weight of each sender, this agent included.

        Where W varies, it is the row of this iteration's latest exchange, or else of its first.
        """
        varying, work = self._setup.varying, self._work
        if varying is None:
            return self._fixed_row
        row = varying.at(max(work.exchanges - 1, work.exchanges_at_yield))
        return dict(zip(row.senders, row.average.tolist(), strict=True))

    @property
    def size(self) -> int:
        """The number of agents that this one works with, itself included."""
        return self._map.size

    @property
    def spectral_gap(self) -> float:
        """Of the matrix that the protocol mixes with: θ of W, or 1 − |λ₂| of A."""
        if self._setup.varying:
            return self._setup.varying.spectral_gap
        return self._map.gap(self._setup.protocol.matrix)

    def column_sum(self, k: int) -> float:
        """This agent's entry of C_k, the column sums of A^k."""
        return self._column_sums.at(k)

    def diagonal(self, k: int) -> float:
        """This agent's entry of D_k, the diagonal of A^k."""
        return self._diagonals.at(k)

    def push_weight(self, k: int) -> float:
        """This agent's entry of B^k 1: its push-sum weight after k exchanges that lose nothing."""
        return self._push_weights.at(k)

    def end_iteration(self) -> None:
        """Not for protocols: the agent calls it at each yield."""
        work = self._work
        work.iterations += 1
        if self._logging:
            self._keep_logged()
        if self._async:
            self._check_iteration()
        work.exchanges_at_yield = work.exchanges
        work.gradients_at_yield = work.gradients
        self._most_exchanges = work.exchanges + _LONGEST_ITERATION
        self._position = self._conserved = 0

    def _keep_logged(self) -> None:
        work = self._work
        work.logged, self._logging = {**work.logged, **self._logging}, {}
        if len(work.logged) > _MOST_LOGGED:
            raise ProtocolError(f"it logged more than {_MOST_LOGGED} names")

    def _check_iteration(self) -> None:
        """What running sums and timeouts need of a protocol."""
        work = self._work
        if work.exchanges != work.exchanges_at_yield:
            self._last_exchanged = work.iterations
        elif work.iterations > self._last_exchanged + LONGEST_CYCLE:
            raise ProtocolError(f"it made no exchange in {LONGEST_CYCLE} iterations")
        if self._conserved and self._conserved != self._usually_conserved:
            if self._usually_conserved:
                raise ProtocolError(
                    "its iterations differ in their conserve calls, so running sums would get "
                    "mixed up; name each one, as in conserve(y, channel='y')"
                )
            self._usually_conserved = self._conserved
        if not work.iterations % _PRECISION_REVIEW:
            self._review_precision()

    def _review_precision(self) -> None:
        x, before = self._work.x, self._reviewed_x
        self._reviewed_x = x
        if x.shape != before.shape:
            return  # the next sample reports it
        self._review_sums(np.vecdot(x - before, x - before) <= _AT_REST**2 * np.vecdot(x, x))

    def _review_sums(self, at_rest: Any) -> None:
        for channel in self.channels.values():
            if isinstance(channel, Channel | SlicedChannel | SingleChannel):
                channel.review_precision(at_rest=at_rest)

    @coroutine
    def _exchange(
        self, average: Vector | None, conserve: Vector | None, name: str | None, part: int | None
    ) -> Generator[Payload, None, Any]:
        key = self._channel_key(average, conserve, name)
        channel = self._by_key.get(key)
        if channel is None:
            channel = self._open_numbers(key)
        yield channel.offer(average, conserve)
        self._count_exchange()
        return channel.mix() if part is None else channel.mix()[part]

    def _channel_key(
        self, average: Vector | None, conserve: Vector | None, name: str | None
    ) -> tuple[Any, ...]:
        """What names this exchange's channel. An unnamed one takes the next position."""
        key = (
            self._position if name is None else str(name),
            None if average is None else average.shape,
            None if conserve is None else conserve.shape,
        )
        if name is None:
            if conserve is not None:
                self._conserved |= 1 << self._position
            self._position += 1
        return key

    def _count_exchange(self) -> None:
        work = self._work
        work.exchanges += 1
        if work.exchanges > self._most_exchanges:
            raise ProtocolError(f"it made {_LONGEST_ITERATION:,} exchanges; does it ever yield x?")

    def _open_numbers(self, key: tuple[Any, ...]) -> Any:
        shapes = Shapes(*key[1:])
        singles = singles_in(shapes, self._setup)
        wide = self._float64_channel(key, shapes, words_in_a_slice(shapes, self._setup, singles))
        if not singles:
            return self._register(key, wide.tag, wide)
        records = len(self.x0) if isinstance(wide, SlicedChannel) else 1
        channel = SingleChannel(wide, shapes, singles, records)
        return self._register(key, single_tag(wide.tag), channel)

    def _float64_channel(self, key: object, shapes: Shapes, words: int) -> Channel | SlicedChannel:
        epoch, varying, work = self._epoch.name, self._setup.varying, self._work
        tag = make_sliced_tag(epoch, key, words) if words else make_tag(NUMBERS, epoch, key)
        if varying:
            return VaryingChannel(
                tag, self.id, self._weights, shapes, lambda: varying.at(work.exchanges - 1)
            )
        kind = SlicedChannel if words else Channel
        return kind(tag, self.id, self._weights, shapes, self._setup.sums)

    def _object_channel(self, name: str | None, kind: type[_Objects]) -> _Objects:
        if name is None:
            key: int | str = self._position
            self._position += 1
        else:
            key = str(name)
        objects: _Objects = self._by_key.get(key) or self._open_objects(key, kind)
        if type(objects) is not kind:
            raise ProtocolError(
                "it uses one channel for raw and for filtered exchanges; name each one, as in "
                "broadcast_raw(payload, channel='raw')"
            )
        return objects

    def _open_objects(self, key: int | str, kind: type[RawChannel]) -> Any:
        tag = make_tag(OBJECT, self._epoch.name, key)
        return self._register(key, tag, kind(tag, self.id, self._weights))

    def _say_to_all(self, objects: RawChannel, payload: object) -> Iterator[Payload]:
        yield objects.offer_each({}) if payload is None else objects.offer(payload)
        self._count_exchange()

    def _say_to_each(
        self, objects: RawChannel, payloads: Mapping[int, object]
    ) -> Iterator[Payload]:
        # Under async pacing a fault may leave a link one-way, and then only loses its messages.
        if payloads and not self._async and self._epoch.map:
            self._epoch.map.require_two_way()
        yield objects.offer_each(payloads)
        self._count_exchange()

    def _register(self, key: object, tag: bytes, channel: AnyChannel) -> Any:
        if len(self._by_key) >= _MOST_CHANNELS:
            raise ProtocolError(f"it opened {_MOST_CHANNELS} channels; does it ever yield x?")
        self._by_key[key] = self.channels[tag] = channel
        name = key[0] if isinstance(key, tuple) else key
        self._work.channel_names[tag] = str(name)
        return channel

    @cached_property
    def _oracle(self) -> Oracle:
        work = self._work
        if work.oracle is None:
            work.oracle = oracle_of(self._setup.objective, work.sampling, work.gradient)
        return work.oracle

    @cached_property
    def _all_rows(self) -> Indices:
        return np.arange(self._oracle.rows)

    def _indices(self, rows: Any) -> Indices:
        """From one index, several, a slice or a mask."""
        if isinstance(rows, tuple):  # which NumPy would take for one index on each axis
            rows = list(rows)
        try:
            chosen: Indices = self._all_rows[rows].reshape(-1)
        except IndexError as error:
            raise IndexError(f"rows are indices below node.rows, {self.rows}: {error}") from None
        if not len(chosen):
            raise ValueError("an estimate needs at least one row")
        return chosen

    @cached_property
    def _fixed_row(self) -> dict[int, float]:
        return dict(zip(self._weights.senders, self._weights.average.tolist(), strict=True))

    @property
    def _map(self) -> Map:
        if self._setup.varying:
            raise ProtocolError("it reads the map, and under topology.varying there is none")
        if self._epoch.map is None:
            raise ProtocolError("it is declared local=True, but reads the map")
        return self._epoch.map

    @property
    def _place(self) -> int:
        """This agent's number on the map, which leaves out the agents that are gone."""
        return bisect_left(self._epoch.members or (), self.id)

    @cached_property
    def _column_sums(self) -> Powers:
        return self._map.column_sums(self._place)

    @cached_property
    def _push_weights(self) -> Powers:
        return self._map.push_weights(self._place)

    @cached_property
    def _diagonals(self) -> Powers:
        if not self._map.hears_itself:
            raise ProtocolError(
                "it divides by the diagonal of A^k, which has zeros where an agent gives itself "
                "no weight; pull-sum and pull-sum-gt need no diagonal"
            )
        return self._map.diagonals(self._place)
