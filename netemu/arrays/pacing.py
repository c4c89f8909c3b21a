"""Time, samples and the end of a run, for all agents at once.

Each class follows its driver in driver/: it gives the same times, samples the same iterates, and
ends at the same point.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import NamedTuple, Protocol

import numpy as np

from netemu.agent import Pacing, is_bounded
from netemu.agent.node import LONGEST_CYCLE
from netemu.agent.work import Work
from netemu.arrays.channel import Round, Windows
from netemu.arrays.discovery import flood_cost
from netemu.arrays.fates import LinkTable, Mask
from netemu.arrays.links import DrawnLinks, SteadyLinks
from netemu.arrays.varying import turns_of
from netemu.driver import Report, Timing
from netemu.driver.network_sample import AgentCounts, NetworkSample
from netemu.driver.reports import Ending
from netemu.driver.timing import LAST
from netemu.errors import ProtocolError
from netemu.network.frame import ENVELOPE_BYTES
from netemu.plan.draft import Draft
from netemu.units import NEVER
from netemu.vectors import Indices, Vector

_SURELY_BOUNDED = 1e190  # a sum of squares below which no agent's numbers have blown up


class Listener(Protocol):
    """The observer, as this engine sees it."""

    stopping: bool

    def began(self, pids: Mapping[int, int]) -> None:
        """The agents are ready. They have no processes."""

    def hear(self, report: Report) -> None:
        """An epoch has begun, or the run has ended."""

    def hear_all(self, sample: NetworkSample) -> None:
        """All agents have been sampled."""


class RunOver(BaseException):
    """It unwinds the protocol, and passes any `except Exception` in it."""

    def __init__(self, how: Ending, agent: int = 0) -> None:
        self.how = how
        self.agent = agent


def require_bounded(rows: Vector) -> float:
    """End the run as diverged if any agent's numbers have blown up. Return their sum of squares."""
    squares = float(np.vdot(rows, rows))
    if not squares < _SURELY_BOUNDED:
        for agent, row in enumerate(rows):
            if not is_bounded(np.asarray(row, float).tobytes()):
                raise RunOver("diverged", agent)
    return squares


class Pace(ABC):
    """The node calls `exchange` before each mix, and the run `pause` after some iterations.

    pause_at: the next iteration after which to pause. So must any that made no exchange.
    time: of the latest mix, or of the end.
    """

    def __init__(
        self,
        draft: Draft,
        timing: Timing,
        links: SteadyLinks | DrawnLinks,
        work: Work,
        listener: Listener,
    ) -> None:
        self.time = 0
        self.pause_at = timing.iterations
        self._timing = timing
        self._map = draft.network.map
        self._links = links
        self._work = work
        self._listener = listener
        self._flood = flood_cost(self._map, draft.discovery, timing.pacing)
        self._shape = work.x.shape
        self._compute = timing.compute
        self._gradients: float = 0  # whose time has been spent
        self._mark = 0  # of the next sample

    def discover(self) -> None:
        """Count the frames before T₀, and move to it."""
        for frame in range(self._flood.frames):
            if self._listener.stopping:
                raise RunOver("stopped")
            self._hello(self._flood.in_frame(frame))
        self._links.end_discovery()
        self._begin()

    @abstractmethod
    def exchange(self, size: int) -> Round | None:
        """Send messages of `size` bytes, and move to their mix. None means that all are in time."""

    @abstractmethod
    def pause(self) -> None:
        """Take any sample that is due, or end the run."""

    def sample_the_end(self) -> None:
        """Report where the agents have got to, if they have begun."""
        if self._mark:
            self._listener.hear_all(self._sample(LAST, self.time))

    @abstractmethod
    def _hello(self, flood: int) -> None: ...

    @abstractmethod
    def _begin(self) -> None: ...

    def _busy(self) -> int:
        """The time of the gradients since the last call."""
        spent, self._gradients = self._gradients, self._work.gradients
        return int(self._gradients - spent) * self._compute

    def _take_sample(self, time: int) -> None:
        self._listener.hear_all(self._sample(self._mark, time))
        self._mark = self._timing.sampling.after(self._mark)

    def _sample(self, mark: int, time: int) -> NetworkSample:
        x = np.array(self._work.x, float)
        if x.shape != self._shape:
            raise ProtocolError(f"it yielded an x of shape {x.shape}, where x0 has {self._shape}")
        require_bounded(x)
        links = self._links
        logged = dict(self._work.logged)
        return NetworkSample(
            mark, time, x, self._counts(), *links.totals(), links.traffic(), logged
        )

    def _counts(self) -> AgentCounts:
        work = self._work
        done = work.iterations, work.exchanges_at_yield, int(work.gradients_at_yield)
        return AgentCounts(*np.array(done)[:, None].repeat(self._map.size, axis=1))


class _SyncPace(Pace):
    """Agents are sampled when they have done so many iterations."""

    _timeless = 0  # pauses in a row that took no time

    def pause(self) -> None:
        busy, iterations = self._busy(), self._work.iterations
        self._spend(busy)
        if iterations == self._timing.iterations:
            raise RunOver("finished")
        if iterations == self._mark:
            self._sample_and_go_on()
        if self._listener.stopping:
            raise RunOver("stopped")
        self._timeless = 0 if busy else self._timeless + 1
        if self._timeless > LONGEST_CYCLE and self._timing.duration != NEVER:
            raise ProtocolError("its iterations take no time, so the duration would never pass")

    @abstractmethod
    def _spend(self, time: int) -> None:
        """Let it pass, and end if the duration has."""

    def _sample_and_go_on(self) -> None:
        self._take_sample(self.time)
        self.pause_at = min(self._mark, self._timing.iterations)


class EvenSyncPace(_SyncPace):
    """Over steady links, so that all agents keep the same time."""

    _links: SteadyLinks

    def exchange(self, size: int) -> None:
        if self._listener.stopping:
            raise RunOver("stopped")
        self._timeless = 0
        self._links.carry(size)
        # This is `_spend` of `_busy` and the latency, whose two calls a small run would notice.
        spent, self._gradients = self._gradients, self._work.gradients
        self.time += int(self._gradients - spent) * self._compute + self._links.latency
        if self.time > self._stop:
            self._spend(0)

    def _hello(self, flood: int) -> None:
        self._links.carry(ENVELOPE_BYTES, flood)
        self.time += self._links.latency

    def _begin(self) -> None:
        self._stop = self.time + self._timing.duration
        self._sample_and_go_on()

    def _spend(self, time: int) -> None:
        self.time += time
        if self.time > self._stop:
            self.time = self._stop
            raise RunOver("finished")


class _Ended(NamedTuple):
    """The agents whose duration is over, and where each of them was then."""

    agents: Mask
    x: Vector
    counts: Indices


class UnevenSyncPace(_SyncPace):
    """Each agent has a time of its own, and ends when that passes its duration or a sender ends.

    Those that go on have heard nothing of the later rows of those that have ended.
    """

    _links: DrawnLinks

    def discover(self) -> None:
        table = self._links.table
        self._times = np.zeros(self._map.size, np.int64)
        self._stops: Indices | None = None
        self._ended: _Ended | None = None
        self._first_links = np.searchsorted(table.receivers, np.arange(self._map.size))
        self._block, self._waits = self._links.block, self._links.block.delays
        super().discover()

    def _begin(self) -> None:
        if self._timing.duration != NEVER:
            self._stops = self._times + self._timing.duration
        self._sample_and_go_on()

    def exchange(self, size: int) -> None:
        if self._listener.stopping:
            raise RunOver("stopped")
        self._timeless = 0
        self._times += self._busy()
        self._gather(size)
        self._end_if_past()

    def _hello(self, flood: int) -> None:
        self._gather(ENVELOPE_BYTES, flood)

    def _spend(self, time: int) -> None:
        self._times += time
        self._end_if_past()

    def _gather(self, size: int, flood: int = 0) -> None:
        links = self._links
        links.carry(size, flood)
        if links.block is not self._block:
            self._block = links.block
            self._waits = np.where(links.block.carried, links.block.delays, -NEVER)
        arrivals = self._times.take(links.table.senders)
        arrivals += self._waits[links.row]
        np.maximum(self._times, np.maximum.reduceat(arrivals, self._first_links), out=self._times)
        if self._ended:
            self._hear_endings(self._ended.agents)

    def _hear_endings(self, ended: Mask) -> None:
        """An agent reads its links in order, and ends at the first that brings an ending."""
        table = self._links.table
        endings = ended[table.senders]
        so_far = endings.cumsum()
        before_own = (so_far - endings)[self._first_links]
        unread = so_far > before_own[table.receivers]
        self._links.withhold(unread | ended[table.receivers])
        self._end(np.logical_or.reduceat(endings, self._first_links))

    def _end_if_past(self) -> None:
        if self._stops is not None:
            past = self._times > self._stops
            if past.any():
                self._end(past)

    def _end(self, agents: Mask) -> None:
        now = super()._sample(LAST, 0)
        ended = self._ended or _Ended(np.zeros_like(agents), now.x, np.array(now.work))
        new = agents & ~ended.agents
        ended.x[new], ended.counts[:, new] = now.x[new], np.array(now.work)[:, new]
        self._ended = ended._replace(agents=ended.agents | new)
        if self._ended.agents.all():
            raise RunOver("finished")

    def _take_sample(self, time: int) -> None:
        if self._ended:  # a point needs every agent
            self._mark = self._timing.sampling.after(self._mark)
        else:
            super()._take_sample(time)

    def _sample(self, mark: int, time: int) -> NetworkSample:
        if self._ended is None or self._stops is None:
            self.time = int(self._times.max())
            return super()._sample(mark, self.time)
        self.time = int(self._stops.max())
        sample = super()._sample(mark, self.time)
        return sample._replace(x=self._ended.x, work=AgentCounts(*self._ended.counts))


class AsyncPace(Pace):
    """All agents send together, and mix one window later."""

    def discover(self) -> None:
        self._frame = self._flood.frames
        self._window, self._stop = self._timing.window, self._timing.stop
        self._sample_at = self._timing.start
        self._windows: Windows | None = None
        self._began = 0  # when the latest local iteration did
        super().discover()

    def exchange(self, size: int) -> Round | None:
        if self._listener.stopping:
            raise RunOver("stopped")
        sent = self.time + self._busy()
        mixed = sent + self._window
        if self._sample_at < mixed:
            self._sample_before(mixed)
        if self._stop < mixed:
            self.time = self._stop
            raise RunOver("finished")
        self.time = mixed
        links = self._links
        links.carry(size, self._flood.in_frame(self._frame))
        self._frame += 1
        if isinstance(links, SteadyLinks):
            return None
        windows = self._windows
        if windows is None or windows.block is not links.block:
            windows = self._windows = Windows(links.table, links.block, self._window)
        return Round(windows, links.row, sent, mixed)

    def pause(self) -> None:
        """An iteration with no exchange is timed by when its gradient begins."""
        if self._work.iterations == self._timing.iterations:
            self.time = max(self.time, self._began)
            raise RunOver("finished")
        self._began = self.time + int(self._work.gradients - self._gradients) * self._compute
        self._sample_before(self._began + 1)
        if self._began >= self._stop:
            self.time = self._stop
            raise RunOver("finished")

    def _hello(self, flood: int) -> None:
        self._links.carry(ENVELOPE_BYTES, flood)

    def _begin(self) -> None:
        self.time = self._timing.start

    def _sample_before(self, time: int) -> None:
        while self._sample_at < min(time, self._stop):
            self._take_sample(self._sample_at)
            self._sample_at = self._timing.time_of(self._mark)


def make_pace(draft: Draft, timing: Timing, work: Work, listener: Listener) -> Pace:
    """The simplest that the draft's links allow."""
    table, turns = LinkTable(draft.network), turns_of(draft.method)
    sync = timing.pacing is Pacing.SYNC
    window = NEVER if sync else timing.window
    steady = len(table.models) == 1 and table.models[0].steady and table.models[0].latency <= window
    kind: Callable[..., Pace] = EvenSyncPace if sync else AsyncPace
    if not len(table) or (steady and turns is None):
        return kind(draft, timing, SteadyLinks(table), work, listener)
    reliable = sync or draft.scenario.links.recovery == "retransmit"
    links = DrawnLinks(table, draft.scenario.seed, window, turns, reliable=reliable)
    kind = UnevenSyncPace if sync else AsyncPace
    return kind(draft, timing, links, work, listener)
