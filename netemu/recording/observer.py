"""The observer: it hears every driver, keeps what is measured, and knows when a run must stop."""

import time
from collections.abc import Callable, Mapping
from typing import Any

from netemu.driver import Report
from netemu.driver.reports import Ended, EpochBegan, Sample, Trace, Traffic
from netemu.plan.plan import Plan
from netemu.recording.curve import Curve
from netemu.recording.events import event
from netemu.recording.traffic import trace_rows
from netemu.runfolder.folder import RunFolder
from netemu.runfolder.tables import TableRow
from netemu.units import SECOND

_OVERDUE = 3 * SECOND  # on the wall clock, after which a sample goes without the silent agents


class Observer:
    def __init__(
        self,
        plan: Plan,
        folder: RunFolder | None,
        on_row: Callable[[TableRow], None],
        launched: float,
    ) -> None:
        self.plan = plan
        self.stopping = False
        self.interrupted = False
        self.cut_short = False  # the interrupt came before every agent had finished
        self.curve = Curve(plan, on_row)
        self.traffic: dict[tuple[int, int], Traffic] = {}
        self.epochs: list[EpochBegan] = []
        self.deaths: list[dict[str, Any]] = []
        self.trace: list[dict[str, Any]] = []  # where there is no folder to write it to
        self.failure: Ended | None = None  # of agent -1, if it is no agent's
        self.divergence: Ended | None = None
        self.launched = launched
        self.started: float | None = None
        self.ended: float | None = None
        self._folder = folder
        self._now = 0
        self._mortal = plan.timing.survives_crashes

    def began(self, pids: Mapping[int, int]) -> None:
        self.started = self.started or time.perf_counter()
        if self._folder and pids:
            self._folder.write_pids({self.plan.graph.names[a]: pid for a, pid in pids.items()})

    def hear(self, report: Report) -> None:
        match report:
            case Sample():
                self.curve.add(report)
            case Traffic():
                self.traffic[report.agent, report.born] = report
            case EpochBegan():
                self.epochs.append(report)
            case Trace():
                rows = trace_rows(self.plan, report)
                self._folder.add_trace(rows) if self._folder else self.trace.extend(rows)
            case Ended():
                self._ended(report)

    def lost(self, agent: int, cause: str, *, scheduled: bool = False) -> None:
        if not (self._mortal and self.started):
            return self.fail(cause, agent)
        self.curve.lose(agent, for_good=not scheduled)
        if not scheduled:
            when = self._now - self.plan.timing.start
            self.deaths.append(event(when, "died", [self.plan.graph.names[agent]], cause))
            if len(self.curve.dead) == len(self.plan.bundles):
                self.fail(f"{cause}, and it was the last", agent)
        return None

    def returned(self, agent: int) -> None:
        self.curve.regain(agent)
        when = self._now - self.plan.timing.start
        self.deaths.append(event(when, "returned", [self.plan.graph.names[agent]]))

    def tick(self, now: int) -> None:
        self._now = now
        timing, curve = self.plan.timing, self.curve
        while self._mortal and not self.ended:
            if min(now - _OVERDUE, timing.stop) <= timing.time_of(curve.next_mark):
                break
            curve.close_next()

    def fail(self, cause: str, agent: int = -1, traceback: str = "") -> None:
        self._ended(Ended(agent, "failed", cause=cause, traceback=traceback))

    def interrupt(self) -> None:
        self.interrupted = self.stopping = True

    def finish(self) -> None:
        if not (self.failure or self.divergence):
            self.curve.close_last()
        self.curve.flush()

    def _ended(self, report: Ended) -> None:
        self.ended = time.perf_counter()
        self.cut_short |= report.how == "stopped" and self.interrupted
        if report.how == "failed":
            self.failure = self.failure or report
            self.stopping = True
        elif report.how == "diverged":
            # On the virtual clock the others halt by themselves, at the same point on every run.
            known = [report, self.divergence or report]
            self.divergence = min(known, key=lambda ended: (ended.time, ended.agent))
            self.stopping |= self._mortal
