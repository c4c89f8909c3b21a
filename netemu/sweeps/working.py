"""What a sweep's worker process does: it runs one cell after another."""

import pickle
import signal
from contextlib import suppress
from functools import partial

from netemu.arrays.engine import AbreastEngine
from netemu.arrays.late_start import finds_late_start
from netemu.arrays.support import Unsupported
from netemu.data.last_read import keeping_last_read
from netemu.engines.child import Pipe, die_with, wait_for_any
from netemu.errors import InputError
from netemu.plan.plan import Plan
from netemu.plan.rehearsal import Rehearsal
from netemu.result import Result
from netemu.runner import execute
from netemu.sweeps.cells import Outcome, PlannedCell

_IDLE = 1.0  # seconds that a worker sleeps at a time; a message or a signal wakes it


def main(pipe: Pipe, launcher: str) -> None:
    """The entry of the `Child`. `launcher` is the id of the sweep's own process."""
    die_with(int(launcher))
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    runner = _Runner()
    with suppress(KeyboardInterrupt), keeping_last_read():
        while not pipe.closed:
            wait_for_any([pipe], _IDLE)
            for task in pipe.receive():
                pipe.send(runner.run(task))


class _Runner:
    """It keeps what one cell of a series has found for the next."""

    def __init__(self) -> None:
        self._engine = AbreastEngine()
        # By series and rehearsal, which is all of a plan that a step can affect.
        self._starts_late: dict[tuple[int | None, Rehearsal], bool] = {}

    def run(self, task: bytes) -> Outcome:
        try:
            cell, coming = pickle.loads(task)
            self._engine.expect(cell.series, coming)
            result = self._execute(cell)
        except KeyboardInterrupt:  # while it was being planned
            return Outcome("interrupted")
        except InputError as error:
            return Outcome("refused", " ".join(str(error).split()))
        except Exception as error:
            return Outcome("failed", f"{type(error).__name__}: {error}")
        return Outcome.of(result.summary, None if cell.folder else result)

    def _execute(self, cell: PlannedCell) -> Result:
        if cell.scenario.engine == "arrays":
            return execute(cell.scenario, cell.folder, engine=self._engine)
        if cell.tries_arrays:
            with suppress(Unsupported):  # which is raised before anything is written
                stacked = cell.scenario.model_copy(update={"engine": "arrays"})
                check = partial(self._require_start_together, cell.series)
                return execute(stacked, cell.folder, engine=self._engine, check=check)
        return execute(cell.scenario, cell.folder)

    def _require_start_together(self, series: int | None, plan: Plan) -> None:
        """Nobody has asked for arrays, so it must give the run that the other engines would."""
        kind = series, plan.draft.rehearsal
        if series is None or kind not in self._starts_late:
            self._starts_late[kind] = finds_late_start(plan.draft)
        if self._starts_late[kind]:
            raise Unsupported("some agent has its map only after T₀")
