"""The agent: it finds its row and the map, and runs the protocol afresh in each epoch.

The protocol is a coroutine that the agent steps by hand. Each exchange yields one payload, and
resumes at the next step with the messages that came in between.
"""

from collections.abc import Callable, Coroutine, Generator
from inspect import CORO_CREATED, getcoroutinestate
from types import coroutine

import numpy as np

from netemu.agent.epoch import Epoch, Weights, local_weights, over_two_way_links, weights_in
from netemu.agent.flood import Flood
from netemu.agent.neighbours import LinkTerms, Neighbours
from netemu.agent.node import AnyChannel, Node
from netemu.agent.payload import HELLO, Payload
from netemu.agent.setup import Pacing, Setup
from netemu.agent.work import Work
from netemu.errors import BadFrame, ProtocolError
from netemu.units import MILLISECOND, NEVER
from netemu.weights import TWO_WAY

_REVIEWS_IN_A_TIMEOUT = 4  # so a silent sender is dropped at most a quarter late
_UNTIMED_REVIEW = 32  # periods between reviews where no link has a timeout, to notice new senders
_STALL_REVIEW = 50 * MILLISECOND  # to see TCP's shortest stalls, of 200 ms, and learn from them
_UNMAPPED = Epoch()


class Agent:
    """Give it messages with `receive`. Each `step` mixes them, computes, and says what to send.

    `now` is the time of its birth. `on_epoch` is told of each epoch that it begins, and its step.
    """

    def __init__(
        self, setup: Setup, now: int = 0, on_epoch: Callable[[Epoch, float], None] | None = None
    ) -> None:
        self.setup = setup
        self.work = Work.begin(setup, now)
        self.pause_at = -1  # an iteration at whose end the agent pauses
        self.bad_frames = 0
        self.running: Coroutine[Payload | None, None, None] | None = None
        self._discovery = setup.discovery
        self._on_epoch = on_epoch
        self._neighbours = Neighbours(setup.id, setup.self_mix)
        self._heard = self._neighbours.heard
        self._flood = Flood(
            setup.id,
            repeats=setup.pacing is Pacing.ASYNC,
            forwards=setup.discovery.depth == "map",
            page=setup.discovery.page,
        )
        self._hello_ends = now + setup.discovery.hello
        self._paused = False
        self._has_row = False
        self._map_changed = False
        self._map_settles = NEVER  # when a changed map is taken up
        self._spreads_until = 0  # the whole map, often, since a contact may be brief
        self._last_review = self._next_review = now
        self._review_interval = self._interval_for_timeouts()
        self._epoch: Epoch | None = None
        self._epoch_found = now
        self._unusable = False  # the protocol cannot run on the epoch's map
        self._channels: dict[bytes, AnyChannel] = {}

    def receive(self, sender: int, terms: LinkTerms, sequence: int, payload: Payload) -> None:
        """Take one message. `sequence` grows from each message of a sender to the next."""
        try:
            if payload.rows and self._flood.absorb(payload.rows):
                self._map_changed = True
                self._next_review = 0
            channel = self._channels.get(payload.tag)
            if channel is not None:
                channel.put(sender, sequence, payload.body)
        except BadFrame:
            self.bad_frames += 1
        else:
            self._heard[sender] = terms

    def step(self, now: int) -> Payload | None:
        """The next message: the protocol's, or a hello while there is no map to run it on.

        None is a pause, so that the driver can look at x. It comes at the end of the iteration
        `pause_at`, and of any that made no exchange. Call `step` again, with the same time.
        """
        if self._paused:
            self._paused = False
        elif now >= self._next_review:
            self._review(now)
        running = self.running
        payload = HELLO if running is None else running.send(None)
        if type(payload) is not Payload:
            if self._paused:
                return None
            raise ProtocolError("it awaited something other than an exchange of its node")
        if self._flood.talkative:
            rows = self._flood.outgoing(idle=running is None or now < self._spreads_until)
            if rows:
                return Payload(payload.tag, payload.body, rows)
        return payload

    def excuse(self, time: int) -> None:
        """Count so much time as nobody's silence: the protocol keeps every agent busy in it."""
        self._last_review += time
        self._next_review += time

    def stop(self) -> None:
        """Drop the protocol, which runs its `finally` blocks and closes its files."""
        running, self.running, self._channels = self.running, None, {}
        if running and getcoroutinestate(running) == CORO_CREATED:
            running.close()  # or Python warns that it was never awaited

    def _review(self, now: int) -> None:
        """Bring the row up to date, then the epoch, and start the protocol if it is time."""
        self._update_row(now)
        if self._map_changed and self._has_row:
            self._update_epoch(now)
        if self._epoch and not self.running and self._may_start(now):
            self._try_to_start(self._epoch, now)
        if not self.running:
            self._next_review = now
        elif self.setup.pacing is Pacing.ASYNC:
            interval = self._review_interval
            if self._neighbours.can_stall:
                interval = min(interval, max(_STALL_REVIEW, self._discovery.period))
            self._next_review = now + interval
        else:
            self._next_review = NEVER  # every sender is heard in every round

    def _interval_for_timeouts(self) -> int:
        period, timeouts = self._discovery.period, self._neighbours.timeouts
        if not timeouts:
            return _UNTIMED_REVIEW * period
        return max(min(timeouts) // _REVIEWS_IN_A_TIMEOUT, period)

    def _update_row(self, now: int) -> None:
        # Time in which this agent was itself paused or starved is no one else's silence.
        longest_wait = 2 * self._review_interval  # a step may come up to a period late
        listened = min(max(now - self._last_review, 0), longest_wait)
        if self._discovery.depth != "map":
            listened = 0  # with no flood to spread a changed row, nobody may time out
        self._last_review = now
        members = (self._epoch.members if self._epoch else None) or ()
        if self._unusable:
            members = ()  # so no new link waits, since it may be the one that is missing
        changed = self._neighbours.count(now, listened, members)
        self._review_interval = self._interval_for_timeouts()
        if now < self._hello_ends or (self._has_row and not changed):
            return
        if self._has_row and self._discovery.depth != "map":
            raise ProtocolError("a link was first heard after discovery had ended")
        self._has_row = self._map_changed = True
        if self._discovery.depth != "row":
            self._flood.publish(now, self._neighbours.row)

    def _update_epoch(self, now: int) -> None:
        hold = self._neighbours.hold
        if self._map_settles == NEVER:
            self._map_settles = now + hold.settling
            # News after T₀ must outlast a run of losses. A hello does, unless a fault adds loss.
            outlasting = max([self._discovery.hello, *self._neighbours.timeouts])
            repeated = outlasting if now > self._discovery.start else 0
            self._spreads_until = now + max(hold.time, repeated)
        if self.running and now < self._map_settles:
            return
        self._map_changed, self._map_settles = False, NEVER
        epoch = self._find_epoch()
        if epoch is None or (self._epoch and epoch.name == self._epoch.name):
            return
        if epoch.map:
            self._neighbours.note_map(now, len(epoch.map.mix), self._discovery.start)
        if self.setup.protocol.matrix in TWO_WAY:
            epoch = over_two_way_links(epoch)
        self._epoch, self._epoch_found = epoch, now
        self._unusable = False
        self.stop()

    def _find_epoch(self) -> Epoch | None:
        """None until the agent has learnt all that it needs."""
        if self.setup.epoch:
            return self.setup.epoch
        depth = self._discovery.depth
        if depth == "map":
            return self._flood.epoch()
        if depth == "neighbours" and not all(self._row_sizes()):
            return None
        return _UNMAPPED

    def _row_sizes(self) -> list[int]:
        """Of each sender's own row, or 0 where that has not come."""
        rows = map(self._flood.known.row_of, self._neighbours.row.senders)
        return [len(row.senders) if row else 0 for row in rows]

    def _weights(self, epoch: Epoch) -> Weights:
        if epoch.map:
            return weights_in(epoch, self.setup.id, self.setup.protocol.matrix)
        sizes = self._row_sizes() if self._discovery.depth == "neighbours" else None
        return local_weights(self.setup.id, self._neighbours.row, sizes)

    def _may_start(self, now: int) -> bool:
        return now >= self._discovery.start and now % self._discovery.period == 0

    def _try_to_start(self, epoch: Epoch, now: int) -> None:
        try:
            weights = self._weights(epoch)
        except ProtocolError:
            self._unusable = True
            # Rows change one at a time, so a map that the protocol can't use may be passing.
            # The next change takes at most a timeout to be noticed, and T₀ to be flooded.
            timeout = max([self._neighbours.hold.time, *self._neighbours.timeouts])
            next_change = timeout + self._discovery.start
            if now - self._epoch_found < 2 * next_change:
                return
            raise
        node = Node(self.setup, self.work, epoch, weights)
        if self._on_epoch:
            self._on_epoch(epoch, self.setup.steps.on(epoch))
        self.running, self._channels = self._run(node), node.channels

    async def _run(self, node: Node) -> None:
        work = self.work
        # Under async pacing x is sampled later, when the protocol may have changed it in place.
        copies = self.setup.pacing is Pacing.ASYNC
        async for x in self.setup.iterates(node):
            work.x = np.array(x) if copies else x
            local = work.exchanges == work.exchanges_at_yield
            node.end_iteration()
            if local or work.iterations == self.pause_at:
                self._paused = True
                await _pause()
        raise ProtocolError("it returned; a protocol loops for ever, and the run stops it")


@coroutine
def _pause() -> Generator[None, None, None]:
    yield
