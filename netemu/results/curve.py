"""Agents' samples, joined into the rows of metrics.csv."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np

from netemu.host.reports import Sample
from netemu.plan.planner import Plan
from netemu.results.measures import NAMES, Measures, Snapshot, combine, measure_parts
from netemu.units import SECOND

Row = dict[str, Any]
COLUMNS = ("iteration", "time", "exchanges", "gradients", "bytes", *NAMES)


class Curve:
    """Time and bytes count from the first sample, which is taken when discovery ends."""

    def __init__(self, plan: Plan, on_row: Callable[[Row], None]) -> None:
        self.rows: list[Row] = []
        self.last: Snapshot | None = None
        self.last_parts: list[Measures] = []
        self.discovery = (0, 0, 0)  # time, messages and bytes
        self.next_mark = 0
        self.dead: set[int] = set()  # unscheduled, and so for good
        self._plan = plan
        self._on_row = on_row
        self._size = len(plan.bundles)
        timing = plan.timing
        apart = timing.iterations / len(timing.pacing.marks)
        self._batch = plan.problem.points_at_a_time(apart)
        self._waiting: dict[int, dict[int, Sample]] = defaultdict(dict)
        self._absent: dict[int, int] = {}  # with the birth of the life that was lost
        self._births: dict[int, int] = {}
        self._lives: dict[tuple[int, int], Sample] = {}  # the latest, by agent and birth
        self._x = np.full((self._size, plan.problem.dimension), np.nan)
        self._done = (0, 0, 0)
        self._unmeasured: list[tuple[Row, Snapshot]] = []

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
        before_faults = -1 if for_good else self._plan.timing.discovery.start - 1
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
        self.next_mark += 1
        parts = self._plan.parts(round(row["time"] * SECOND), self.dead)
        if self._unmeasured and self._unmeasured[0][1].parts != parts:
            self.flush()
        self._unmeasured.append((row, Snapshot(self._x.copy(), parts)))
        # Whole batches by count, never by time: the bits of a measure must not depend on timing.
        if len(self._unmeasured) >= self._batch or self.next_mark == 1:
            self.flush()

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
            # The last row waits for a process that the schedule may have only just restarted.
            last = self.next_mark == len(self._plan.timing.pacing.marks) - 1
            excused = self.dead if last else self._absent.keys()
            if len(samples) + sum(agent not in samples for agent in excused) < self._size:
                return
            self.close_next()

    def _counts(self, samples: list[Sample]) -> Row:
        pacing = self._plan.timing.pacing
        time = pacing.marks[self.next_mark] if pacing.window else max(s.time for s in samples)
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
