"""Agents' samples, joined into the rows of metrics.csv."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np

from netemu.agent import Pacing
from netemu.driver.reports import Sample
from netemu.driver.timing import LAST
from netemu.metrics.measures import Measures, Snapshot, combine, measure_parts
from netemu.plan.plan import Plan
from netemu.runfolder.tables import TableRow
from netemu.units import NEVER, SECOND


class Curve:
    """Time and bytes count from the first sample, which is taken when discovery ends."""

    def __init__(self, plan: Plan, on_row: Callable[[TableRow], None]) -> None:
        self.rows: list[TableRow] = []
        self.last: Snapshot | None = None
        self.last_parts: list[Measures] = []
        self.discovery = (0, 0, 0)  # time, messages and bytes
        self.next_mark = 0  # past LAST once the curve is complete
        self.dead: set[int] = set()  # unscheduled, and so for good
        self._plan = plan
        self._on_row = on_row
        self._size = len(plan.bundles)
        timing = plan.timing
        apart = timing.sampling.expected / timing.sampling.count
        self._batch = plan.problem.points_at_a_time(apart)
        self._waiting: dict[int, dict[int, Sample]] = defaultdict(dict)
        self._absent: dict[int, int] = {}  # with the birth of the life that was lost
        self._births: dict[int, int] = {}
        self._lives: dict[tuple[int, int], Sample] = {}  # the latest, by agent and birth
        self._x = np.full((self._size, plan.problem.dimension), np.nan)
        self._done = (0, 0, 0)
        self._time = 0
        self._unmeasured: list[tuple[TableRow, Snapshot]] = []

    def add(self, sample: Sample) -> None:
        # A process's last samples can come after the news of its death.
        if sample.born > self._absent.get(sample.agent, sample.born):
            del self._absent[sample.agent]
            self.dead.discard(sample.agent)
        self._births[sample.agent] = max(sample.born, self._births.get(sample.agent, 0))
        if sample.mark >= self.next_mark:
            self._waiting[sample.mark][sample.agent] = sample
            self._close_complete()

    def lose(self, agent: int, *, for_good: bool) -> None:
        before_faults = -1 if for_good else self._plan.timing.start - 1
        self._absent[agent] = self._births.get(agent, before_faults)
        if for_good:
            self.dead.add(agent)
        self._close_complete()

    def regain(self, agent: int) -> None:
        self._absent.pop(agent, None)
        self.dead.discard(agent)

    def close_next(self) -> None:
        """Make a row of the next mark. An agent that has not reported keeps its last x."""
        samples = self._waiting.pop(self.next_mark, {})
        self._x[list(self._absent.keys() - samples.keys())] = np.nan
        for agent, sample in samples.items():
            self._lives[agent, sample.born] = sample
            self._x[agent] = np.nan if sample.x is None else np.frombuffer(sample.x)
        row = self._counts(list(samples.values()))
        parts = self._plan.parts(round(row["time"] * SECOND), self._end(row), self.dead)
        self.next_mark = self._plan.timing.sampling.after(self.next_mark)
        if self._unmeasured and self._unmeasured[0][1].parts != parts:
            self.flush()
        self._unmeasured.append((row, Snapshot(self._x.copy(), parts)))
        # Whole batches by count, never by time: the bits of a measure must not depend on timing.
        if len(self._unmeasured) >= self._batch or self.next_mark == 1:
            self.flush()

    def close_last(self) -> None:
        """Make a row of where the agents ended. Marks that only some had reached are dropped."""
        if self.next_mark and self._waiting.get(LAST):
            self.next_mark = LAST
            self.close_next()

    @property
    def complete(self) -> bool:
        return self.next_mark > LAST

    def _end(self, row: TableRow) -> int:
        """When the run ends, or is likely to at its pace so far, after T₀."""
        timing, time = self._plan.timing, round(row["time"] * SECOND)
        if self.next_mark == LAST:
            return int(time)
        if timing.iterations == NEVER:
            return timing.duration
        left = timing.iterations - row["iteration"]
        return int(min(time + timing.rhythm.end_of(left), timing.duration))

    def flush(self) -> None:
        unmeasured, self._unmeasured = self._unmeasured, []
        if not unmeasured:
            return
        with np.errstate(all="ignore"):
            by_part = measure_parts(self._plan.problem, [snapshot for _, snapshot in unmeasured])
        for (row, snapshot), parts in zip(unmeasured, by_part, strict=True):
            self.last, self.last_parts = snapshot, parts
            self.rows.append(row | combine(snapshot.parts, parts))
            self._on_row(self.rows[-1])

    def _close_complete(self) -> None:
        while samples := self._waiting.get(self.next_mark):
            if len(samples) + sum(agent not in samples for agent in self._absent) < self._size:
                return
            self.close_next()

    def _counts(self, samples: list[Sample]) -> TableRow:
        timing = self._plan.timing
        if timing.pacing is Pacing.SYNC:
            time = max(sample.time for sample in samples)
        elif self.next_mark == LAST:  # when the fastest agent ended
            time = max(min(sample.time for sample in samples), self._time)
        else:
            time = timing.time_of(self.next_mark)
        self._time = time
        volume = sum(sample.volume for sample in self._lives.values())
        if not self.next_mark:
            self.discovery = time, sum(sample.messages for sample in samples), volume
        else:  # under async pacing agents differ, and these are the counts of the fastest
            self._done = max(self.work_by_agent().values(), default=self._done)
        iteration, exchanges, gradients = self._done
        return {
            "iteration": iteration,
            "time": (time - self.discovery[0]) / SECOND,
            "exchanges": exchanges,
            "gradients": gradients,
            "bytes": volume - self.discovery[2],
        }

    def work_by_agent(self) -> dict[int, tuple[int, int, int]]:
        """Iterations, exchanges and gradients, summed over each agent's lives."""
        totals: dict[int, tuple[int, int, int]] = {}
        for (agent, _), s in self._lives.items():
            i, e, g = totals.get(agent, (0, 0, 0))
            totals[agent] = i + s.iterations, e + s.exchanges, g + s.gradients
        return totals
