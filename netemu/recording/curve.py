"""The curve of a run: the points that are measured, as the rows of metrics.csv.

Every row has every measure that applies. Where measuring is costly there are fewer rows, and where
even a few are too dear, all but the last are estimates. The last row is always exact.

Points that come in quick succession wait, and are measured together. The clock decides only how
long they wait: neither which points become rows, nor any bit of a row.
"""

import time
from bisect import bisect_left
from collections.abc import Callable, Sequence

from netemu.driver.reports import Sample
from netemu.driver.timing import LAST
from netemu.metrics.estimate import Estimate
from netemu.metrics.measures import Measured, Measures, Snapshot, measure_network, measure_together
from netemu.plan.plan import Plan
from netemu.plan.sampling import curve_sampling
from netemu.recording.budget import (
    EARLY_GROWTH,
    FEWEST_ROWS,
    LEAST_GAP,
    curve_budget,
    most_together,
)
from netemu.recording.logged import logged_columns
from netemu.recording.points import DiscoveryCost, Joiner, Point
from netemu.recording.target_search import TargetSearch
from netemu.runfolder.tables import TableRow

_LONGEST_WAIT = 0.25  # seconds, which nobody who watches a run will notice


class Curve:
    """It calls `on_rows` with any new rows, and `on_point` with each point, measured or not.

    last_point, last_parts: the point of the last row, and the measures of each of its parts.
    stopped_at: the point at which `stop_at_target` has cut the run.
    complete: the curve reaches the end of the run.
    """

    def __init__(
        self,
        plan: Plan,
        on_rows: Callable[[Sequence[TableRow]], None],
        on_point: Callable[[Point], None] | None = None,
    ) -> None:
        target = plan.scenario.target
        self.rows: list[TableRow] = []
        self.last_point: Point | None = None
        self.last_parts: Sequence[Measures] = []
        self.stopped_at: Point | None = None
        self.complete = False
        self.joiner = Joiner(plan, self._take)
        self.search = None if target is None else TargetSearch(plan, target)
        self._plan = plan
        self._on_rows = on_rows
        self._on_point = on_point
        self._budget, self._estimate = curve_budget(plan)
        self._spacing = plan.timing.sampling
        if target:
            self._spacing = curve_sampling(plan.draft, plan.problem)
        self._next_row = 0  # the earliest mark at which the budget may give one
        self._logged: list[str] = []  # the columns that the protocol has logged
        self._marks: list[int] = []  # of the rows
        self._latest: Point | None = None
        self._last_is_exact = False
        self._last_due: Point | None = None
        self._waiting: list[Point] = []  # due, and not yet measured
        self._most_waiting = most_together(plan)
        self._wait_until = 0.0  # by `time.perf_counter`

    @property
    def last(self) -> Snapshot | None:
        """The agents' x at the last row."""
        return self.last_point.snapshot if self.last_point else None

    @property
    def discovery(self) -> DiscoveryCost:
        """What had been spent by the first row."""
        return self.joiner.discovery

    @property
    def target_holds(self) -> bool:
        """Whether the last row is known to meet the target."""
        if self.search and self.last_point and self._last_is_exact:
            return self.search.is_met(self.last_point)
        return False

    @property
    def kept_until(self) -> int:
        """The last mark that `stop_at_target` can no longer cut off."""
        if self.stopped_at:
            return self.stopped_at.mark
        if self.search and self.search.untested:
            return self.search.untested[0].mark
        return self.joiner.next_mark

    @property
    def estimate(self) -> Estimate | None:
        """The subset of the data that the rows before the last come from, if they do."""
        return self._estimate if len(self.rows) > 1 else None

    @property
    def notes(self) -> list[str]:
        """What a reader of the curve should know."""
        if self.estimate is None:
            return []
        rows = self.estimate.rows + self.estimate.test_rows
        return [
            f"before its last row, the curve's objective, gradient and accuracy are estimated from "
            f"{rows:,} rows of the data"
        ]

    def add(self, sample: Sample) -> None:
        """Take one agent's sample."""
        if not self.stopped_at:
            self.joiner.add(sample)

    def lose(self, agent: int, *, for_good: bool) -> None:
        """Go on without an agent whose process is gone."""
        self.joiner.lose(agent, for_good=for_good)

    def close_last(self) -> None:
        """Take the point of where the agents ended."""
        if not self.stopped_at:
            self.complete = bool(self.joiner.ended)
            self.joiner.close_last()

    def catch_up(self) -> None:
        """Make the rows of the points that are waiting."""
        points, self._waiting = self._waiting, []
        if len(points) == 1 and self._estimate is None:
            self._add_exact_row(points[0])  # which may have been measured for the target
        elif points:
            snapshots = [point.snapshot for point in points]
            measured = measure_together(self._plan.problem, snapshots, self._estimate)
            self._add_rows(points, measured, exact=self._estimate is None)

    def finish(self) -> None:
        """End with an exact row: of the target if the run stops there, else of the latest point."""
        self.catch_up()
        if self.search and not self.stopped_at:
            self.search.settle()
            self._stop_if_found()
        point = self.stopped_at or self._latest
        if point is None or (point is self.last_point and self._last_is_exact):
            return
        kept = bisect_left(self._marks, point.mark)
        del self.rows[kept:], self._marks[kept:]
        self._add_exact_row(point)

    def _take(self, point: Point) -> None:
        if self.stopped_at:
            return
        self._latest = point
        due = self._is_due(point)
        if self.search:
            self.search.offer(point)
            self._stop_if_found()
            due = due or self.search.found is point
        if due and not self.stopped_at:
            self._take_due(point)
        if len(self._waiting) >= self._most_waiting or time.perf_counter() > self._wait_until:
            self.catch_up()
        if self._on_point:
            self._on_point(point)

    def _take_due(self, point: Point) -> None:
        self._budget.spend()
        self._last_due = point
        self._next_row = self._spacing.after(point.mark)
        if point.mark == LAST:
            self.catch_up()
            self._add_exact_row(point)
        else:
            self._waiting.append(point)

    def _is_due(self, point: Point) -> bool:
        if self._last_due is None or point.mark == LAST:
            return True
        # Whatever the budget, the first iterations have rows, and so does each twelfth of the run.
        if point.mark >= EARLY_GROWTH * self._last_due.mark:
            return True
        new_twelfth = int(point.progress * FEWEST_ROWS) > int(self._last_due.progress * FEWEST_ROWS)
        if new_twelfth and point.mark >= self._last_due.mark + LEAST_GAP:
            return True
        return point.mark >= self._next_row and self._budget.allows(point)

    def _stop_if_found(self) -> None:
        found = self.search.found if self.search else None
        if self._plan.scenario.stop_at_target and found and found.mark != LAST:
            self.stopped_at = found
            self.complete = True

    def _logged_at(self, point: Point) -> TableRow:
        """Every row has every name, so one that is new is added to the earlier rows."""
        if not (point.logged or self._logged):
            return {}
        logged = logged_columns(point.logged or {})
        for name in logged:
            if name not in self._logged:
                self._logged.append(name)
                for row in self.rows:
                    row[name] = None
        return {name: logged.get(name) for name in self._logged}

    def _add_exact_row(self, point: Point) -> None:
        self._add_rows([point], [measure_network(point.parts)], exact=True)

    def _add_rows(
        self, points: Sequence[Point], measured: Sequence[Measured], *, exact: bool
    ) -> None:
        for point, measures in zip(points, measured, strict=True):
            self.rows.append(point.counts | measures.whole | self._logged_at(point))
            self._marks.append(point.mark)
        self.last_point = points[-1]
        self.last_parts = measured[-1].parts
        self._last_is_exact = exact
        self._wait_until = time.perf_counter() + _LONGEST_WAIT
        self._on_rows(self.rows[-len(points) :])
