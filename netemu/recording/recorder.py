"""One run's record: an observer, and the folder and the progress bar that follow it."""

import time
from collections.abc import Callable, Sequence

import numpy as np

from netemu.faults import change_times
from netemu.plan.plan import Plan
from netemu.recording.agents import agent_rows
from netemu.recording.events import epoch_events, fault_events
from netemu.recording.network_state import network_state
from netemu.recording.observer import Observer
from netemu.recording.points import Point
from netemu.recording.resolved import outline
from netemu.recording.summary import summarise
from netemu.recording.traffic import link_columns, link_rows
from netemu.recording.uptime import uptime_rows
from netemu.result import Result
from netemu.runfolder.folder import RunFolder
from netemu.runfolder.reading import read_scenario
from netemu.runfolder.tables import TableRow
from netemu.units import SECOND

# It is given the share of the run that is done, and the present counts with the latest measures.
Progress = Callable[[float, TableRow], None]

_CHECKPOINT_EVERY = 0.8  # seconds, so that none is skipped of samples that come once a second
_CHECKPOINT_SHARE = 0.02  # of the run's time, at most


class Recorder:
    """Give its `observer` to an engine, and call `finish` when the engine has returned."""

    def __init__(
        self, plan: Plan, folder: RunFolder | None, progress: Progress | None, launched: float
    ) -> None:
        self.observer = Observer(plan, folder, self._on_point, launched)
        self._plan = plan
        self._folder = folder
        self._progress = progress
        self._scenario = read_scenario(folder.path) if folder else outline(plan.scenario)
        self._next_checkpoint = 0.0
        # The latest moment that is known, in seconds after T₀, and the share of the run by then.
        self._now = self._done = 0.0
        self._saved_until = 0.0  # that moment, at the last checkpoint
        if folder:
            self.observer.on_tick = self._on_tick
            self._checkpoint(folder)
            rows = plan.size + len(plan.network.models)
            folder.reserve(plan.size * plan.problem.dimension, rows)
            self.observer.check_folder()

    def finish(self) -> Result:
        """The result, which is also in the folder if there is one."""
        try:
            self.observer.finish()
            result = self._result(over=True)
            if self._folder:
                last, length = self.observer.curve.last_point, result.summary["emulated_seconds"]
                network = network_state(self.observer, length, last.progress if last else 0.0)
                self._folder.write_last(result, network)
                if self._folder.failure and not self.observer.failure:
                    self.observer.check_folder()
                    result = self._result(over=True)
                    self._folder.write_last(result, network)
            return result
        finally:
            if self._folder:
                self._folder.close()

    def _on_point(self, point: Point) -> None:
        folder, rows = self._folder, self.observer.curve.rows
        self._now, self._done = max(self._now, point.counts["time"]), point.progress
        if folder and self._is_due(folder):
            self._checkpoint(folder)
        if self._progress and rows:
            self._progress(point.progress, rows[-1] | point.counts)

    def _on_tick(self, elapsed: int) -> None:
        """A fault is saved without waiting for a point, since it may stop all of them."""
        self._now = max(self._now, elapsed / SECOND)
        if self._folder and self._is_due(self._folder):
            changes = change_times(self._plan.network.faults)
            if any(self._saved_until < change / SECOND <= self._now for change in changes):
                self._checkpoint(self._folder)

    def _is_due(self, folder: RunFolder) -> bool:
        return not folder.failure and time.perf_counter() > self._next_checkpoint

    def _checkpoint(self, folder: RunFolder) -> None:
        """Leave the folder as it should be found if the launcher were killed."""
        self.observer.curve.catch_up()
        began = time.perf_counter()
        folder.write(self._result(over=False), network_state(self.observer, self._now, self._done))
        self._saved_until = self._now
        took = time.perf_counter() - began
        self._next_checkpoint = began + max(_CHECKPOINT_EVERY, took / _CHECKPOINT_SHARE)

    def _result(self, *, over: bool) -> Result:
        plan, seen, curve = self._plan, self.observer, self.observer.curve
        links: Sequence[TableRow] = link_rows(plan, seen.traffic.values())
        if over and curve.last_point and curve.last_point.traffic:
            links = link_columns(plan, curve.last_point.traffic())
        summary = summarise(seen, links, over=over)
        summary["notes"] += curve.notes
        events = [
            *fault_events(plan, summary["emulated_seconds"] if over else self._now),
            *seen.deaths,
            *epoch_events(plan, seen.epochs),
        ]
        shape = plan.size, plan.problem.dimension
        result = Result(
            summary=summary,
            x=curve.last.x if curve.last else np.full(shape, np.nan),
            nodes=list(plan.graph.names),
            metric_rows=curve.rows,
            link_rows=links,
            event_rows=sorted(events, key=lambda event: event["time"]),
            trace_rows=seen.trace,
            folder=self._folder.path if self._folder else None,
            agent_rows=agent_rows(plan, curve.last_point),
            scenario=self._scenario,
            uptime_rows=uptime_rows(plan, summary["emulated_seconds"]) if over else [],
        )
        result.keep_form(plan.problem.form)
        return result
