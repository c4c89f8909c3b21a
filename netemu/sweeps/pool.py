"""Running cells side by side. However that ends, no worker outlives it."""

import time
from collections.abc import Callable, Sequence

from netemu.engines.child import wait_for_any
from netemu.errors import InputError
from netemu.host.memory import free_memory, require_free_memory
from netemu.sweeps.cells import Outcome, PlannedCell
from netemu.sweeps.queue import Queue
from netemu.sweeps.worker import Worker
from netemu.threads import usable_cores

_BYTES_A_WORKER = 80 * 2**20  # an interpreter with SciPy and a small cell
_POLL = 0.1  # seconds between looks at whether to stop
_GRACE = 60.0  # seconds that a stopped cell has to hear its agents out and write its folder


def count_jobs(asked: int | None, cells: Sequence[PlannedCell]) -> int:
    """One a core as far as memory goes, but one in all where a cell has a process an agent."""
    if asked is not None and (not isinstance(asked, int) or asked < 1):
        raise InputError(f"jobs is the number of cells to run at a time, from 1 up, not {asked!r}")
    light = all(cell.scenario.engine in ("sim", "arrays") for cell in cells)
    usual = min(usable_cores(), free_memory() // _BYTES_A_WORKER) if light else 1
    jobs = min(asked or max(usual, 1), len(cells))
    if jobs > 1:
        require_free_memory(jobs * _BYTES_A_WORKER, f"{jobs:,} workers", "lower --jobs")
    return jobs


class Pool:
    """So many workers, each running one cell at a time. One that dies is replaced."""

    def __init__(self, jobs: int) -> None:
        self.stopping = False
        self._jobs = jobs
        self._workers: list[Worker] = []
        self._busy: dict[Worker, PlannedCell] = {}

    def stop(self) -> None:
        """Ask `run` to begin no more cells, and to interrupt those in hand."""
        self.stopping = True

    def run(
        self,
        cells: Sequence[PlannedCell],
        ended: Callable[[PlannedCell], None],
        meanwhile: Callable[[], None] | None = None,
    ) -> None:
        """Give each cell its outcome, and tell `ended` of it. Call `meanwhile` as workers start."""
        waiting = Queue(cells, self._jobs)
        try:
            for _ in range(min(self._jobs, len(cells))):
                self._workers.append(Worker())
            if meanwhile:
                self._hand_out(waiting)
                meanwhile()
            while (waiting or self._busy) and not self.stopping:
                self._hand_out(waiting)
                self._collect(ended)
            for worker in self._busy:
                worker.stop()
            deadline = time.monotonic() + _GRACE
            while self._busy and time.monotonic() < deadline:
                self._collect(ended)
        except KeyboardInterrupt:
            self.stop()
        finally:
            for worker in self._workers:
                worker.close()

    def _hand_out(self, waiting: Queue) -> None:
        for place, worker in enumerate(self._workers):
            if waiting and worker not in self._busy:
                if not worker.alive:
                    worker.close()
                    worker = self._workers[place] = Worker()
                cell, coming = waiting.take(place)
                self._busy[worker] = cell
                cell.outcome = Outcome("interrupted")  # until its worker says otherwise
                worker.begin(cell, coming)

    def _collect(self, ended: Callable[[PlannedCell], None]) -> None:
        wait_for_any([worker.pipe for worker in self._busy], _POLL)
        for worker in list(self._busy):
            outcome = worker.outcome()
            if outcome is not None:
                cell = self._busy.pop(worker)
                cell.outcome = outcome
                ended(cell)
