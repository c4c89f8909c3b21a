"""Joining the agents' samples into points: where the whole network was at each mark.

On the virtual clock a point is made only of every agent's sample of one mark, so the points are the
same on every engine, in whatever order the samples come.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from netemu.agent import Pacing
from netemu.driver.reports import Sample
from netemu.driver.timing import LAST
from netemu.metrics.measures import Snapshot, part_states
from netemu.metrics.part import PartState
from netemu.objectives import Problem
from netemu.plan.plan import Plan
from netemu.runfolder.tables import TableRow
from netemu.units import SECOND


class AgentCounts(NamedTuple):
    """What one agent has done, over all its lives."""

    iterations: int = 0
    exchanges: int = 0
    gradients: int = 0


class DiscoveryCost(NamedTuple):
    """What the network had spent by T₀. The time is in nanoseconds."""

    time: int = 0
    messages: int = 0
    bytes: int = 0


@dataclass(frozen=True, eq=False)
class Point:
    """The network at one mark, not yet measured.

    counts: the columns of metrics.csv that come before the measures.
    work: by agent.
    progress: the share of the run's iterations, or of its duration, that is done.
    flood_bytes: of the bytes in `counts`, the rows of the map that frames have carried since T₀.
    """

    mark: int
    counts: TableRow
    work: list[AgentCounts]
    progress: float
    snapshot: Snapshot
    problem: Problem
    flood_bytes: int = 0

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
        self._plan = plan
        self._on_point = on_point
        self._size = len(plan.bundles)
        self._waiting: dict[int, dict[int, Sample]] = defaultdict(dict)  # by mark and agent
        self._absent: dict[int, int] = {}  # with the birth of the life that was lost
        self._births: dict[int, int] = {}  # of each agent's present life
        self._joined: dict[tuple[int, int], Sample] = {}  # the latest, by agent and birth
        self._heard: dict[tuple[int, int], Sample] = {}  # the same, joined or not
        self._x = np.full((self._size, plan.problem.dimension), np.nan)
        self._time = 0
        self._first_flood = 0  # the bytes of rows that were sent before T₀

    def add(self, sample: Sample) -> None:
        """Take a sample, and make every point that it completes."""
        # A process's last samples can come after the news of its death.
        if sample.born > self._absent.get(sample.agent, sample.born):
            self.regain(sample.agent)
        self._births[sample.agent] = max(sample.born, self._births.get(sample.agent, 0))
        self._heard[sample.agent, sample.born] = sample
        if sample.mark >= self.next_mark:
            self._waiting[sample.mark][sample.agent] = sample
            self._close_complete()

    def lose(self, agent: int, *, for_good: bool) -> None:
        """Wait no longer for an agent whose process is gone."""
        before_faults = -1 if for_good else self._plan.timing.start - 1
        self._absent[agent] = self._births.get(agent, before_faults)
        if for_good:
            self.dead.add(agent)
        self._close_complete()

    def regain(self, agent: int) -> None:
        """Wait again for an agent that was lost."""
        self._absent.pop(agent, None)
        self.dead.discard(agent)

    def close_next(self) -> None:
        """Make the point of the next mark. An agent that has not reported keeps its last x."""
        mark, timing = self.next_mark, self._plan.timing
        samples = self._waiting.pop(mark, {})
        self.next_mark = timing.sampling.after(mark)
        if timing.pacing is Pacing.SYNC:
            time = max(sample.time for sample in samples.values())
        else:
            time = timing.time_of(mark)
        self._close(mark, time, samples)

    @property
    def ended(self) -> set[int]:
        """The agents that have sent their last sample."""
        return set(self._waiting.get(LAST, ()))

    @property
    def unfinished(self) -> bool:
        """Whether an agent that is not known to be gone has yet to send its last sample."""
        return len(self.ended | self._absent.keys()) < self._size

    def close_last(self) -> None:
        """Make the point of where the agents ended, from the latest that each has reported."""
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
        for agent in self._absent:
            self._x[agent] = np.nan
        for agent, sample in samples.items():
            self._joined[agent, sample.born] = sample
            self._x[agent] = np.nan if sample.x is None else np.frombuffer(sample.x)
        volume = sum(sample.volume for sample in self._joined.values())
        flood_volume = sum(sample.flood_volume for sample in self._joined.values())
        work = self._work_by_agent()
        # Under async pacing agents differ, and the counts are those of the fastest.
        fastest = max(work)
        if not mark:
            messages = sum(sample.messages for sample in samples.values())
            self.discovery = DiscoveryCost(time, messages, volume)
            self._first_flood = flood_volume
            fastest = AgentCounts()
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
        snapshot = Snapshot(self._x.copy(), self._plan.parts(elapsed, end, self.dead))
        flooded = flood_volume - self._first_flood
        self._on_point(Point(mark, counts, work, progress, snapshot, self._plan.problem, flooded))

    def _work_by_agent(self) -> list[AgentCounts]:
        work = [AgentCounts()] * self._size
        for sample in self._joined.values():
            earlier = work[sample.agent]
            work[sample.agent] = AgentCounts(
                earlier.iterations + sample.iterations,
                earlier.exchanges + sample.exchanges,
                earlier.gradients + sample.gradients,
            )
        return work
