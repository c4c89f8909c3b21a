"""A dry run of two iterations, which shows a protocol's pace and whether it fits the graph.

What it finds sizes the window and spaces the samples. It never decides how long a run is.

One agent is enough for most protocols: its gradients are made up, and its senders echo it. That
costs the same on any network. If the protocol raises there, the pretence may be to blame, so all
agents are run on their real gradients. What it raises then is its own fault, and is reported.
"""

import traceback
from collections.abc import Callable, Coroutine, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from netemu.agent import Epoch, Node, Payload, Setup
from netemu.agent.addressed import ADDRESSED, part_for, unpack_parts
from netemu.agent.epoch import weights_in
from netemu.agent.node import LONGEST_CYCLE
from netemu.agent.oracle import Oracle, oracle_of
from netemu.agent.payload import HELLO, OBJECT, slice_bytes
from netemu.agent.setup import LocalObjective
from netemu.agent.work import Work
from netemu.driver.timing import NominalPace
from netemu.errors import Diverged, InputError, ProtocolError
from netemu.network.frame import ENVELOPE_BYTES, charged_size
from netemu.topology import Graph
from netemu.vectors import Vector
from netemu.weights import Map


class YieldCounts(NamedTuple):
    """What had been done when the last exchange before a yield went out."""

    iterations: int
    exchanges: int
    gradients: float

    def time(self, window: int, compute: int) -> int:
        return self.exchanges * window + round(self.gradients * compute)


@dataclass(frozen=True)
class Rehearsal:
    """The first two yields that follow an exchange, and the largest message in bytes.

    whole: the most bytes that must arrive together, which is less where messages are sliced.
    addresses: the protocol sends each neighbour a message of its own, or stays silent.
    objects: it sends objects, which each listener has to unpack.
    smooth_only: it was seen to do without `prox`.
    """

    first: YieldCounts
    second: YieldCounts
    size: int
    whole: int
    addresses: bool = False
    objects: bool = False
    smooth_only: bool = False

    @property
    def exchanges(self) -> int:
        """In one period."""
        return self.second.exchanges - self.first.exchanges

    @property
    def gradients(self) -> float:
        """In one period."""
        return self.second.gradients - self.first.gradients

    def pace(self, window: int, compute: int) -> NominalPace:
        first, second = self.first.time(window, compute), self.second.time(window, compute)
        period, iterations = second - first, self.second.iterations - self.first.iterations
        return NominalPace(period, iterations, first - self.first.iterations * period // iterations)


def rehearse(setup_of: Callable[[int], Setup], graph: Graph) -> Rehearsal:
    """Raise InputError if the protocol cannot work on this graph, or raises by itself."""
    first = setup_of(0)
    with redirect_stdout(None), np.errstate(all="ignore"):
        try:
            pretender = replace(first, objective=_MadeUp(first.objective.x0, first.objective))
            return _rehearse([pretender], graph.map)
        except (Exception, SystemExit):
            pass  # it is tried again below, with no pretence
        try:
            return _rehearse([setup_of(agent) for agent in range(graph.map.size)], graph.map)
        except Diverged:
            # The step is to blame. The run will say so within these same two iterations.
            size = first.objective.x0.nbytes
            whole = min(size, first.slice_room or size)
            return Rehearsal(YieldCounts(1, 1, 1), YieldCounts(2, 2, 2), size, whole)
        except ProtocolError as error:
            raise InputError(f"{first.protocol.name} cannot run on {graph.name}: {error}") from None
        except (Exception, SystemExit) as error:
            raise InputError(f"{first.protocol.name} failed: {_describe(error, first)}") from error


def _rehearse(setups: Sequence[Setup], found: Map) -> Rehearsal:
    """Run the first few agents in lockstep, with nothing lost. Any other echoes its listener."""
    epoch = Epoch.of_all(found)
    agents = [_RehearsedAgent(setup, epoch) for setup in setups]
    try:
        return _run_in_lockstep(agents, found, setups[0].objective.x0)
    finally:
        for agent in agents:
            agent.stop()


def _run_in_lockstep(agents: Sequence["_RehearsedAgent"], found: Map, x0: Vector) -> Rehearsal:
    leader, size, whole = agents[0], 0, 0
    addresses = objects = False
    while True:
        payloads = [agent.step() for agent in agents]
        for payload in payloads:
            objects |= payload.tag == ADDRESSED or payload.tag.startswith(OBJECT)
            if payload.tag == ADDRESSED:
                addresses = True
                length = _largest_part(payload, found, x0)
            else:
                length = charged_size(payload)
            size, whole = max(size, length), max(whole, slice_bytes(payload.tag) or length)
        if len(leader.yields) >= 2:
            first, second, *_ = leader.yields
            return Rehearsal(first, second, size, whole, addresses, objects, leader.smooth_only)
        for agent, own in zip(agents, payloads, strict=True):
            for sender in agent.senders():
                if sender < len(agents):
                    agent.receive(sender, _as_heard_by(agent.id, payloads[sender]))
                else:
                    agent.receive(sender, _as_heard_by(sender, own))


def _as_heard_by(listener: int, payload: Payload) -> Payload:
    if payload.tag != ADDRESSED:
        return payload
    return part_for(listener, payload) or HELLO


def _largest_part(payload: Payload, found: Map, x0: Vector) -> int:
    """In bytes. Of an agent that is silent so far, the best guess is that it will send x."""
    tag, bodies = unpack_parts(payload.body)
    if bodies:
        found.require_two_way()
    return ENVELOPE_BYTES + len(tag) + max(map(len, bodies.values()), default=x0.nbytes)


class _RehearsedAgent:
    """An agent that has been handed its map."""

    def __init__(self, setup: Setup, epoch: Epoch) -> None:
        self.id = setup.id
        self.yields: list[YieldCounts] = []
        self._setup = setup
        self._weights = weights_in(epoch, setup.id, setup.protocol.matrix)
        self._work = Work.begin(setup, born=0)
        self._node = Node(setup, self._work, epoch, self._weights)
        self._running: Coroutine[Payload, None, None] | None = None
        self._gradients_when_sent: float = 0

    @property
    def smooth_only(self) -> bool:
        return not self._work.took_prox

    def senders(self) -> Sequence[int]:
        varying = self._setup.varying
        return (varying.at(self._work.exchanges) if varying else self._weights).senders

    def step(self) -> Payload:
        self._running = self._running or self._run()
        payload = self._running.send(None)
        if not isinstance(payload, Payload):
            raise ProtocolError("it awaited something other than an exchange of its node")
        self._gradients_when_sent = self._work.gradients
        return payload

    def stop(self) -> None:
        """Run the protocol's `finally` blocks now, and not at some time during the real run."""
        self._running = None

    def receive(self, sender: int, payload: Payload) -> None:
        channel = self._node.channels.get(payload.tag)
        if channel is not None:
            channel.put(sender, self._work.exchanges, payload.body)

    async def _run(self) -> None:
        work, last = self._work, YieldCounts(0, 0, 0)
        async for _ in self._setup.iterates(self._node):
            self._node.end_iteration()
            if work.exchanges > last.exchanges:
                last = YieldCounts(work.iterations, work.exchanges, self._gradients_when_sent)
                self.yields.append(last)
            elif work.iterations > last.iterations + 2 * LONGEST_CYCLE:
                break
        raise ProtocolError("it must go on exchanging and yielding x for as long as the run lasts")


@dataclass(frozen=True)
class _MadeUp:
    """A quadratic, whose gradient costs nothing. Only what needs rows goes to the `real` one."""

    x0: Vector
    real: LocalObjective

    def sampler(self, rng: np.random.Generator) -> Callable[[Vector], Vector]:
        return lambda x: x - 1

    def oracle(self, rng: np.random.Generator) -> Oracle:
        return oracle_of(self.real, rng, self.sampler(rng))


def _describe(error: BaseException, setup: Setup) -> str:
    """The error, and the innermost line that it passed in the protocol's own file."""
    code = getattr(setup.protocol.rule, "__code__", None)
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if code and frame.filename == code.co_filename] or frames
    return f"{type(error).__name__}: {error} ({own[-1].filename}, line {own[-1].lineno})"
