"""One run's record: an observer, and the folder that follows it."""

import time
from collections.abc import Callable

import numpy as np

from netemu.plan.plan import Plan
from netemu.recording.agents import agent_rows
from netemu.recording.events import epoch_events, fault_events
from netemu.recording.observer import Observer
from netemu.recording.resolved import outline
from netemu.recording.summary import summarise
from netemu.recording.traffic import link_rows
from netemu.result import Result
from netemu.runfolder.folder import RunFolder
from netemu.runfolder.reading import read_scenario
from netemu.runfolder.tables import TableRow
from netemu.units import SECOND

Progress = Callable[[float, TableRow], None]
_CHECKPOINT_EVERY = 1.0  # seconds, and at most a twentieth of the run's time


class Recorder:
    def __init__(
        self, plan: Plan, folder: RunFolder | None, progress: Progress | None, launched: float
    ) -> None:
        self.observer = Observer(plan, folder, self._on_row, launched)
        self._plan = plan
        self._folder = folder
        self._progress = progress
        self._scenario = read_scenario(folder.path) if folder else outline(plan.scenario)
        self._checkpoint()

    def finish(self) -> Result:
        self.observer.finish()
        result = self._result(over=True)
        if self._folder:
            self._folder.write(result)
            self._folder.close()
        return result

    def _on_row(self, row: TableRow) -> None:
        if self._folder:
            self._folder.metrics.add([row])
            if time.perf_counter() > self._next_checkpoint:
                self._checkpoint()
        if self._progress:
            timing = self._plan.timing
            shares = row["iteration"] / timing.iterations, row["time"] * SECOND / timing.duration
            self._progress(min(max(shares), 1), row)

    def _checkpoint(self) -> None:
        """Leave the folder as it should be found if the launcher were killed."""
        began = time.perf_counter()
        if self._folder:
            self._folder.write(self._result(over=False))
        self._next_checkpoint = began + max(_CHECKPOINT_EVERY, 20 * (time.perf_counter() - began))

    def _result(self, *, over: bool) -> Result:
        plan, seen = self._plan, self.observer
        links = link_rows(plan, seen.traffic.values())
        summary = summarise(seen, links, over=over)
        events = [
            *fault_events(plan, summary["emulated_seconds"]),
            *seen.deaths,
            *epoch_events(plan, seen.epochs),
        ]
        shape = len(plan.bundles), plan.problem.dimension
        return Result(
            summary,
            seen.curve.last.x if seen.curve.last else np.full(shape, np.nan),
            list(plan.graph.names),
            seen.curve.rows,
            links,
            sorted(events, key=lambda event: event["time"]),
            seen.trace,
            self._folder.path if self._folder else None,
            agent_rows(plan, seen.curve),
            self._scenario,
        )
