"""What becomes of the messages of all links, a block of rounds at a time.

This is `Link.carry` on arrays. It takes the same draws, and so gives the same fates. Every array
of a block has a row for each round, and a column for each link.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from netemu.network import LinkModel
from netemu.network.draws import Question, receiver_key, stream_key, uniforms
from netemu.network.model import spreads
from netemu.plan.links import LinkModels
from netemu.plan.network import Network
from netemu.vectors import Indices, Vector

Mask = NDArray[np.bool_]

_ALL = slice(None)
_CACHED = 2**14  # draws at a time, whose dozen passes then stay in the cache
_ANY_SIZE = 1  # without an mtu, a message's size has no bearing on its loss


class LinkTable:
    """A network's links, which are the edges of its map but the self-loops, in the same order."""

    def __init__(self, network: Network) -> None:
        edges = network.map
        self.edges = np.flatnonzero(edges.senders != edges.receivers)
        self.of_edges = np.full(len(edges.senders), len(self.edges))  # past the last, for a loop
        self.of_edges[self.edges] = np.arange(len(self.edges))
        self.senders, self.receivers = edges.senders[self.edges], edges.receivers[self.edges]
        self.models = list(network.distinct_models)
        self._model_numbers = np.zeros(len(self.edges), np.int64)
        if len(self.models) > 1:
            self._number_models(network)

    def __len__(self) -> int:
        return len(self.edges)

    def each(self, setting: Callable[[LinkModel], Any]) -> NDArray[Any]:
        """A value for each link. Where all are equal it is held only once."""
        values = np.array([setting(model) for model in self.models])
        if (values == values[0]).all():
            return np.broadcast_to(values[0], len(self))
        return values[self._model_numbers]

    def _number_models(self, network: Network) -> None:
        numbers = {model: number for number, model in enumerate(self.models)}
        listed = network.models
        if isinstance(listed, LinkModels):
            self._model_numbers[:] = numbers.get(listed.usual, 0)
            listed = listed.others
        size = network.map.size
        keys = [receiver * size + sender for sender, receiver in listed]
        places = np.searchsorted(self.receivers * size + self.senders, keys)
        self._model_numbers[places] = [numbers[model] for model in listed.values()]


class Failures(NamedTuple):
    """Of the attempts to send each message: how many failed, and how."""

    lost: NDArray[Any]  # corrupted ones included
    corrupted: NDArray[Any]
    bursts: NDArray[Any]


@dataclass(frozen=True)
class Block:
    """Times are nanoseconds from sending, and mean nothing for a message that has not `arrived`.

    soonest: the earlier of a message's delay and its duplicate's.
    carried: whether the link was given a message in that round.
    failures, duplicated: None where no link has any.
    """

    delays: Indices
    soonest: Indices
    arrived: Mask
    carried: Mask
    failures: Failures | None
    duplicated: Mask | None


class Fates:
    """The streams of all links, for discovery or from T₀. A `reliable` link sends again."""

    def __init__(self, links: LinkTable, seed: int, *, reliable: bool, discovery: bool) -> None:
        self._links = links
        self._reliable = reliable
        self._asked = {question for model in links.models for question in _questions(model)}
        receivers = receiver_key(seed, links.receivers.astype(np.uint64))
        senders = links.senders.astype(np.uint64)
        self._keys = {
            question: stream_key(receivers, senders, question, discovery=discovery)
            for question in self._asked
        }
        self._latency = links.each(lambda model: model.latency)
        self._jitter = links.each(lambda model: float(model.jitter))
        self._retry = links.each(lambda model: model.retry)
        self._loss = links.each(lambda model: model.loss)
        self._corrupt = links.each(lambda model: model.corrupt)
        self._duplicate = links.each(lambda model: model.duplicate)
        self._after_loss = links.each(lambda model: model.loss_after(_ANY_SIZE, lost=True))
        self._after_delivery = links.each(lambda model: model.loss_after(_ANY_SIZE, lost=False))
        self._never_early = all(
            model.distribution != "normal" and model.delay(0) > 0 for model in links.models
        )
        self._bursty = any(model.burst for model in links.models)
        self._distributions = {
            name: links.each(lambda model, name=name: model.distribution == name)  # type: ignore[misc]
            for name in {model.distribution for model in links.models if model.jitter}
        }
        # So far. Each is one number for as long as it is the same for all links.
        self._messages = np.zeros(1, np.int64)
        self._attempts = np.zeros(len(links) if reliable else 1, np.int64)
        self._losing = np.zeros(len(links), bool)  # whether the last attempt was lost

    def next(self, rounds: int, carried: Mask | None = None) -> Block:
        """So many more rounds. Reliable links may be `carried` a message in only some of them."""
        shape = rounds, len(self._links)
        turns, counts = np.arange(rounds)[:, None], np.array([rounds])
        if carried is not None:
            turns, counts = carried.cumsum(axis=0) - carried, carried.sum(axis=0)
        places = self._messages + turns
        self._messages = self._messages + counts
        delays = soonest = np.broadcast_to(self._delays(Question.DELAY, places), shape)
        duplicated = None
        if Question.DUPLICATED in self._asked:
            duplicated = self._draw(Question.DUPLICATED, places) < self._duplicate
            second = self._delays(Question.SECOND_DELAY, places)
            soonest = np.where(duplicated, np.minimum(delays, second), delays)
        failures, arrived = None, np.ones(shape, bool)
        if not self._asked.isdisjoint((Question.LOST, Question.CORRUPTED)):
            if self._reliable:
                by_turn = self._until_delivered(rounds, np.broadcast_to(counts, len(self._links)))
                failures = Failures(*(np.take_along_axis(each, turns, 0) for each in by_turn))
                waits = failures.lost * self._retry
                delays, soonest = delays + waits, soonest + waits
            else:
                failures = self._once_each(rounds)
                arrived = ~failures.lost
                duplicated = None if duplicated is None else duplicated & arrived
        if carried is None:
            carried = np.ones(shape, bool)
        return Block(delays, soonest, arrived, carried, failures, duplicated)

    def _draw(self, question: Question, places: Indices, links: Any = _ALL) -> Vector:
        return uniforms(self._keys[question][links], places.view(np.uint64))

    def _delays(self, question: Question, places: Indices) -> Indices:
        """As `LinkModel.delay`."""
        if question not in self._asked:
            return self._latency
        delays: Indices = self._in_pieces(partial(self._drawn_delays, question), places, np.int64)
        return delays

    def _in_pieces(self, make: Callable[[Indices], Any], places: Indices, kind: type) -> Any:
        """What `make` gives for all rows of `places`, a few at a time."""
        made: Any = np.empty((len(places), len(self._links)), kind)
        rows = max(_CACHED // len(self._links), 1)
        for first in range(0, len(places), rows):
            made[first : first + rows] = make(places[first : first + rows])
        return made

    def _drawn_delays(self, question: Question, places: Indices) -> Indices:
        quantiles = self._draw(question, places)
        first, *others = self._distributions
        spread = spreads(first, quantiles)
        for name in others:
            spread = np.where(self._distributions[name], spreads(name, quantiles), spread)
        spread *= self._jitter
        delays = spread.astype(np.int64)
        delays += self._latency
        return delays if self._never_early else np.maximum(delays, 0, out=delays)

    def _lost_without_bursts(self, places: Indices) -> Mask:
        return self._draw(Question.LOST, places) < self._loss

    def _once_each(self, rounds: int) -> Failures:
        failures, losing = self._look_ahead(rounds, _ALL)
        self._attempts += rounds
        self._losing = losing[-1].copy()
        return failures

    def _until_delivered(self, rounds: int, counts: Indices) -> Failures:
        """Of each link's next `counts` messages, with a row for each in turn."""
        size = len(self._links)
        totals = np.zeros((len(Failures._fields), rounds * size), np.int64)
        delivered = np.zeros(size, np.int64)
        while len(links := np.flatnonzero(delivered < counts)):
            failures, losing = self._look_ahead(rounds, links)
            through = ~failures.lost
            turns = delivered[links] + through.cumsum(axis=0) - through
            made = turns < counts[links]
            for total, happened in zip(totals, failures, strict=True):
                np.add.at(total, (turns * size + links)[happened & made], 1)
            attempts = made.sum(axis=0)
            self._attempts[links] += attempts
            self._losing[links] = losing[attempts - 1, np.arange(len(links))]
            delivered[links] += (through & made).sum(axis=0)
        return Failures(*totals.reshape(-1, rounds, size))

    def _look_ahead(self, attempts: int, links: Any) -> tuple[Failures, Mask]:
        """These links' next attempts, and which of them are lost rather than corrupted."""
        places = self._attempts[links] + np.arange(attempts)[:, None]
        before = self._losing[links]
        losing = corrupted = np.zeros((attempts, len(before)), bool)
        if Question.LOST in self._asked and links is _ALL and not self._bursty:
            losing = self._in_pieces(self._lost_without_bursts, places, bool)
        elif Question.LOST in self._asked:
            draws = self._draw(Question.LOST, places, links)
            losing = draws < self._loss[links]
            if self._bursty:
                has_past = places > 0
                if_lost = np.where(has_past, draws < self._after_loss[links], losing)
                if_delivered = np.where(has_past, draws < self._after_delivery[links], losing)
                losing = _chain(before, if_lost, if_delivered)
        if Question.CORRUPTED in self._asked:
            draws = self._draw(Question.CORRUPTED, places, links)
            corrupted = (draws < self._corrupt[links]) & ~losing
        bursts = losing.copy()
        bursts[0] &= ~before
        bursts[1:] &= ~losing[:-1]
        return Failures(losing | corrupted, corrupted, bursts), losing


def _questions(model: LinkModel) -> list[Question]:
    settings = {
        Question.LOST: model.loss,
        Question.CORRUPTED: model.corrupt,
        Question.DELAY: model.jitter,
        Question.DUPLICATED: model.duplicate,
        Question.SECOND_DELAY: model.duplicate and model.jitter,
    }
    return [question for question, setting in settings.items() if setting]


def _chain(first: Mask, if_true: Mask, if_false: Mask) -> Mask:
    """The states of two-state chains, from each step's outcome for either state before it.

    The steps are composed by Hillis and Steele's parallel scan, in place.
    """
    reach = 1
    while reach < len(if_true):
        base = if_false[reach:]
        differs = if_true[reach:] ^ base
        composed = base ^ (differs & if_true[:-reach]), base ^ (differs & if_false[:-reach])
        if_true[reach:], if_false[reach:] = composed
        reach *= 2
    return np.where(first, if_true, if_false)
