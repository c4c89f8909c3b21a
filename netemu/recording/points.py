"""Joining the agents' samples into points: where the whole network was at each mark.

On the virtual clock a point is made only of every agent's sample of one mark, so the points are the
same on every engine, in whatever order the samples come.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from netemu.agent import Pacing
from netemu.driver.base import Counts
from netemu.driver.network_sample import AgentCounts, LinkColumns, NetworkSample
from netemu.driver.reports import EpochBegan, Sample
from netemu.driver.timing import LAST
from netemu.metrics.measures import Snapshot, part_states
from netemu.metrics.part import PartState
from netemu.objectives import Problem
from netemu.plan.plan import Plan
from netemu.recording.logged import mean_over_agents
from netemu.recording.maps import parts_by_maps
from netemu.runfolder.tables import TableRow
from netemu.units import SECOND

_GRADIENT_DIGITS = 6  # enough for one row in a million, and hides the rounding of summed fractions


class DiscoveryCost(NamedTuple):
    """What the network had spent by T₀. The time is in nanoseconds."""

    time: int = 0
    messages: int = 0
    bytes: int = 0


@dataclass(eq=False)
class Point:
    """The network at one mark, not yet measured.

    counts: the columns of metrics.csv that come before the measures.
    progress: the share of the run's iterations, or of its duration, that is done.
    flood_bytes: of the bytes in `counts`, the rows of the map that frames have carried since T₀.
    traffic: works out the links' counts at this mark, where no driver reports them.
    logged: what the protocol has logged, as means over the agents.
    """

    mark: int
    counts: TableRow
    work: AgentCounts
    progress: float
    snapshot: Snapshot
    problem: Problem
    flood_bytes: int = 0
    traffic: Callable[[], LinkColumns] | None = None
    logged: dict[str, float] | None = None

    @cached_property
    def parts(self) -> list[PartState]:
        """They keep what has been measured of them, so no pass over the data is made twice."""
        return part_states(self.problem, self.snapshot)


class Joiner:
    """It calls `on_point` with each point, in order. Time and bytes count from the first, at T₀."""

    def __init__(self, plan: Plan, on_point: Callable[[Point], None]) -> None:
        self.discovery = DiscoveryCost()
        self.next_mark = 0
        self.dead: set[int] = set()  # unscheduled, and so for good
        self.unheard: set[int] = set()  # out of the observer's reach, and perhaps alive
        self.maps: list[EpochBegan] = []  # the epochs that name their members
        self._plan = plan
        self._on_point = on_point
        self._size = plan.size
        self._waiting: dict[int, dict[int, Sample]] = defaultdict(dict)  # by mark and agent
        self._absent: dict[int, int] = {}  # with the birth of the life that was lost
        self._births: dict[int, int] = {}  # of each agent's present life
        self._joined: dict[tuple[int, int], Sample] = {}  # the latest, by agent and birth
        self._heard: dict[tuple[int, int], Sample] = {}  # the same, joined or not
        self._no_x = np.full(plan.problem.dimension, np.nan).tobytes()
        self._x = [self._no_x] * self._size  # each agent's latest
        self._logs: dict[int, Mapping[str, float]] = {}  # of the living agents that have any
        self._time = 0
        self._first_flood = 0  # the bytes of rows that were sent before T₀
        self._last_of_all: NetworkSample | None = None

    def add(self, sample: Sample) -> None:
        """Take a sample, and make every point that it completes."""
        agent, born, mark = sample.agent, sample.born, sample.mark
        # A process's last samples can come after the news of its death.
        if born > self._absent.get(agent, born):
            self.regain(agent)
        if born >= self._births.get(agent, 0):
            self._births[agent] = born
        self._heard[agent, born] = sample
        if mark >= self.next_mark:
            samples = self._waiting[mark]
            samples[agent] = sample
            if len(samples) + len(self._absent) >= self._size:
                self._close_complete()

    def add_all(self, sample: NetworkSample) -> None:
        """Take all agents' samples of the next mark, or their last ones."""
        if sample.mark == LAST:
            self._last_of_all = sample
        else:
            self.next_mark = self._plan.timing.sampling.after(sample.mark)
            self._make_point(sample)

    def lose(self, agent: int, *, for_good: bool) -> None:
        """Wait no longer for an agent whose process is gone."""
        before_faults = -1 if for_good else self._plan.timing.start - 1
        self._absent[agent] = self._births.get(agent, before_faults)
        if for_good:
            self.dead.add(agent)
        self._close_complete()

    def lose_touch(self, agent: int) -> None:
        """Wait no longer for an agent that may be alive."""
        self.unheard.add(agent)
        self.lose(agent, for_good=False)

    def regain(self, agent: int) -> None:
        """Wait again for an agent that was lost."""
        self._absent.pop(agent, None)
        self.dead.discard(agent)
        self.unheard.discard(agent)

    def close_next(self) -> None:
        """Make the point of the next mark. An agent that has not reported keeps its last x."""
        mark, timing = self.next_mark, self._plan.timing
        samples = self._waiting.pop(mark, {})
        self.next_mark = timing.sampling.after(mark)
        if timing.pacing is Pacing.SYNC:
            time = max(sample.time for sample in samples.values())
        else:
            time = timing.time_of(mark)
        if samples or not timing.survives_crashes:
            self._close(mark, time, samples)
        elif not mark:  # the observer has missed T₀
            self.discovery = DiscoveryCost(time)

    @property
    def ended(self) -> bool:
        """Whether any agent has sent its last sample."""
        return bool(self._last_of_all or self._waiting.get(LAST))

    @property
    def unfinished(self) -> bool:
        """Whether an agent that is not known to be gone has yet to send its last sample."""
        ended = self._waiting.get(LAST, {}).keys()
        return not self._last_of_all and len(ended | self._absent.keys()) < self._size

    def close_last(self) -> None:
        """Make the point of where the agents ended, from the latest that each has reported."""
        if self._last_of_all:
            self._make_point(self._last_of_all)
            return
        if not self.next_mark and self._heard:
            self._close_discovery()
        if all(sample is self._joined.get(life) for life, sample in self._heard.items()):
            return
        latest = {
            agent: sample
            for (agent, born), sample in self._heard.items()
            if born == self._births[agent] and (agent not in self._absent or sample.mark == LAST)
        }
        self._joined.update(self._heard)
        ends = [sample.time for sample in latest.values() if sample.mark == LAST]
        if ends and self._plan.timing.pacing is Pacing.ASYNC:
            time = min(ends)  # when the fastest agent ended
        else:
            time = max(sample.time for sample in self._heard.values())
        self._close(LAST, max(time, self._time), latest)

    def _close_discovery(self) -> None:
        """The run was stopped before every agent had begun. Discovery is all that they had done."""
        first: dict[int, Sample] = {}
        for mark in sorted(self._waiting, reverse=True):
            first |= self._waiting[mark]
        self.next_mark = self._plan.timing.sampling.after(0)
        self._close(0, max(sample.time for sample in first.values()), first)

    def _close_complete(self) -> None:
        while samples := self._waiting.get(self.next_mark):
            excused = sum(agent not in samples for agent in self._absent)
            if len(samples) + excused < self._size:
                return
            self.close_next()

    def _close(self, mark: int, time: int, samples: dict[int, Sample]) -> None:
        self._time = time
        joined, x, logs = self._joined, self._x, self._logs
        for agent in self._absent:
            x[agent] = self._no_x
            logs.pop(agent, None)
        for agent, sample in samples.items():
            joined[agent, sample.born] = sample
            x[agent] = sample.x or self._no_x
            if sample.logged and sample.x:
                logs[agent] = sample.logged
            elif logs:
                logs.pop(agent, None)
        self._make_point(self._network_sample(mark, time))

    def _network_sample(self, mark: int, time: int) -> NetworkSample:
        """Of the samples that have been joined. An agent's counts are those of all its lives."""
        iterations, exchanges = [0] * self._size, [0] * self._size
        gradients: list[float] = [0] * self._size
        messages = volume = flood_volume = 0
        for (agent, _), life in self._joined.items():
            iterations[agent] += life.iterations
            exchanges[agent] += life.exchanges
            gradients[agent] += life.gradients
            messages += life.messages
            volume += life.volume
            flood_volume += life.flood_volume
        work = AgentCounts(np.array(iterations), np.array(exchanges), _tidied(np.array(gradients)))
        x = np.frombuffer(bytearray().join(self._x)).reshape(self._size, -1)
        logs = self._logs
        logged = mean_over_agents(logs[agent] for agent in sorted(logs)) if logs else None
        return NetworkSample(mark, time, x, work, messages, volume, flood_volume, logged=logged)

    def _make_point(self, sample: NetworkSample) -> None:
        mark, time, volume, work = sample.mark, sample.time, sample.volume, sample.work
        # Under async pacing agents differ, and the counts are those of the fastest.
        fastest = work.fastest()
        if not mark:
            self.discovery = DiscoveryCost(time, sample.messages, volume)
            self._first_flood = sample.flood_volume
            fastest = Counts()
        elapsed = time - self.discovery.time
        counts = {
            "iteration": fastest.iterations,
            "time": elapsed / SECOND,
            "exchanges": fastest.exchanges,
            "gradients": fastest.gradients,
            "bytes": volume - self.discovery.bytes,
        }
        timing = self._plan.timing
        progress = min(max(fastest.iterations / timing.iterations, elapsed / timing.duration), 1)
        # With no target, a run is judged against the network that it ends on.
        as_it_stands = mark == LAST and self._plan.scenario.target is None
        end = elapsed if as_it_stands else self._plan.horizon
        snapshot = Snapshot(sample.x, self._parts(elapsed, end))
        flooded = sample.flood_volume - self._first_flood
        problem = self._plan.problem
        self._on_point(
            Point(
                mark,
                counts,
                work,
                progress,
                snapshot,
                problem,
                flooded,
                sample.traffic,
                sample.logged,
            )
        )

    def _parts(self, elapsed: int, end: int) -> list[list[int]]:
        """By the schedule, and by the agents' maps where that cannot be what has split them."""
        plan, now = self._plan, self.discovery.time + elapsed
        if not self.maps:
            return plan.parts(elapsed, end, self.dead)
        maps = [epoch for epoch in self.maps if epoch.time <= now]
        parts = parts_by_maps(plan.parts(elapsed, end, self.dead), maps, self.unheard)
        if not any(fault.at <= elapsed for fault in plan.network.faults):
            return parts
        return plan.parts(elapsed, end, self.dead | self.unheard.difference(*parts))


def _tidied(gradients: NDArray[Any]) -> NDArray[Any]:
    """As integers, unless some agent has a fraction."""
    if gradients.dtype.kind == "i":
        return gradients
    rounded = gradients.round(_GRADIENT_DIGITS)
    whole = np.rint(gradients).astype(np.int64)
    return whole if (rounded == whole).all() else rounded
