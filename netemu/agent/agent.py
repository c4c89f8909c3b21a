"""The agent: it finds its row and the map, and runs the protocol afresh in each epoch."""

from collections.abc import Callable, Coroutine, Generator
from types import coroutine

import numpy as np

from netemu.agent.channel import Channel, RawChannel
from netemu.agent.epoch import Epoch, Weights, epoch_of, local_weights, weights_in
from netemu.agent.flood import Flood
from netemu.agent.neighbours import Neighbours
from netemu.agent.node import Node, Work
from netemu.agent.payload import HELLO, Payload
from netemu.agent.setup import Pacing, Setup
from netemu.errors import BadFrame, ProtocolError
from netemu.units import NEVER

LONGEST_CYCLE = 1000  # iterations without an exchange
_UNMAPPED = Epoch()


class Agent:
    """Give it messages with `receive`. Each `step` mixes them, computes, and says what to send."""

    def __init__(
        self, setup: Setup, now: int = 0, on_epoch: Callable[[Epoch, float], None] | None = None
    ) -> None:
        self.setup = setup
        sampling, own = (np.random.default_rng([setup.seed, use, setup.id, now]) for use in (2, 3))
        x0 = setup.objective.x0 if setup.x0 is None else setup.x0
        self.work = Work(x0, setup.objective.sampler(sampling), own)
        self.pause_at = -1  # `step` returns None once, when this iteration ends
        self.bad_frames = 0
        self.running: Coroutine[Payload | None, None, None] | None = None
        discovery = setup.discovery
        self._on_epoch = on_epoch
        self._neighbours = Neighbours(setup.id, setup.self_mix, discovery.patience)
        self._heard = self._neighbours.heard
        self._flood = Flood(
            setup.id,
            lossy=setup.pacing is Pacing.ASYNC,
            forward=discovery.depth == "map",
            page=discovery.page,
        )
        self._hello_ends = now + discovery.hello
        self._has_row = False
        self._reviewed = self._review_at = now
        self._news = False
        self._epoch: Epoch | None = None
        self._epoch_found = now
        self._channels: dict[bytes, Channel | RawChannel] = {}

    def receive(self, sender: int, mix: float, sequence: int, payload: Payload) -> None:
        """`mix` is the raw weight of the link that the message came by."""
        try:
            if payload.rows and self._flood.absorb(payload.rows):
                self._news = True
                self._review_at = 0
            if (channel := self._channels.get(payload.tag)) is not None:
                channel.put(sender, sequence, payload.body)
        except BadFrame:
            self.bad_frames += 1
        else:
            self._heard[sender] = mix

    def step(self, now: int) -> Payload | None:
        if now >= self._review_at:
            self._review(now)
        running = self.running
        payload = HELLO if running is None else running.send(None)
        if type(payload) is not Payload:
            if self.work.iterations == self.pause_at:
                return None
            raise ProtocolError("it awaited something other than an exchange of its node")
        if self._flood.talkative and (rows := self._flood.outgoing(idle=running is None)):
            return Payload(payload.tag, payload.body, rows)
        return payload

    def stop(self) -> None:
        """Drop the protocol, which runs its `finally` blocks and closes its files."""
        self.running, self._channels = None, {}

    def _review(self, now: int) -> None:
        discovery = self.setup.discovery
        interval = max(discovery.period, (discovery.patience or 128 * discovery.period) // 4)
        # Time in which this agent was itself paused or starved is no one else's silence.
        changed = self._neighbours.count(min(now - self._reviewed, 2 * interval))
        self._reviewed = now
        if now >= self._hello_ends and (changed or not self._has_row):
            self._publish(now)
        if self._news and self._has_row:
            self._news = False
            if (epoch := self._find_epoch()) and (
                not self._epoch or epoch.name != self._epoch.name
            ):
                self._epoch, self._epoch_found = epoch, now
                self.stop()
        if self._epoch and not self.running and now >= discovery.start:
            self._try_to_start(self._epoch, now)
        if not self.running:
            self._review_at = now
        else:
            self._review_at = now + interval if self.setup.pacing is Pacing.ASYNC else NEVER

    def _publish(self, now: int) -> None:
        if self._has_row and self.setup.discovery.depth != "map":
            raise ProtocolError("a link was first heard after discovery had ended")
        self._has_row = self._news = True
        if self.setup.discovery.depth != "row":
            self._flood.publish(now, self._neighbours.row)

    def _find_epoch(self) -> Epoch | None:
        depth = self.setup.discovery.depth
        if depth == "map":
            records = self._flood.closed_map()
            return epoch_of(records) if records else None
        return _UNMAPPED if depth == "row" or all(self._row_sizes()) else None

    def _row_sizes(self) -> list[int]:
        rows = map(self._flood.row_of, self._neighbours.row.senders)
        return [len(row.senders) if row else 0 for row in rows]

    def _weights(self, epoch: Epoch) -> Weights:
        if epoch.map:
            return weights_in(epoch, self.setup.id, self.setup.protocol.matrix)
        sizes = self._row_sizes() if self.setup.discovery.depth == "neighbours" else None
        return local_weights(self.setup.id, self._neighbours.row, sizes)

    def _try_to_start(self, epoch: Epoch, now: int) -> None:
        discovery = self.setup.discovery
        if now % discovery.period:
            return
        try:
            weights = self._weights(epoch)
        except ProtocolError:
            # Rows change one at a time, so a map that the protocol can't use may be passing.
            if now - self._epoch_found < 2 * (self._neighbours.longest_patience + discovery.start):
                return
            raise
        node = Node(self.setup, self.work, epoch, weights)
        self.running, self._channels = self._run(node), node.channels
        if self._on_epoch:
            self._on_epoch(epoch, node.step(0))

    async def _run(self, node: Node) -> None:
        work, timed = self.work, self.setup.pacing is Pacing.ASYNC
        exchanged = work.iterations
        async for x in self.setup.iterates(node):
            # Under async pacing x is sampled later, when the protocol may have changed it in place.
            work.x = np.array(x) if timed else x
            node.end_iteration()
            work.iterations += 1
            if work.exchanges != work.exchanges_at_yield:
                exchanged = work.iterations
            elif timed and work.iterations > exchanged + LONGEST_CYCLE:
                raise ProtocolError(f"it made no exchange in {LONGEST_CYCLE} iterations")
            work.exchanges_at_yield = work.exchanges
            work.gradients_at_yield = work.gradients
            if work.iterations == self.pause_at:
                await _pause()
        raise ProtocolError("it returned; a protocol loops for ever, and the run stops it")


@coroutine
def _pause() -> Generator[None, None, None]:
    yield
