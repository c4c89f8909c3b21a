"""What a sweep's worker process does: it runs one cell after another."""

import pickle
import signal
from contextlib import suppress

from netemu.arrays.engine import AbreastEngine
from netemu.arrays.late_start import finds_late_start
from netemu.arrays.support import Unsupported
from netemu.engines.child import Pipe, die_with, wait_for_any
from netemu.errors import InputError
from netemu.plan.plan import Plan
from netemu.result import Result
from netemu.runner import execute
from netemu.sweeps.cells import Outcome, PlannedCell

_IDLE = 1.0  # seconds that a worker sleeps at a time; a message or a signal wakes it


def main(pipe: Pipe, launcher: str) -> None:
    """The entry of the `Child`. `launcher` is the id of the sweep's own process."""
    die_with(int(launcher))
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    engine = AbreastEngine()
    with suppress(KeyboardInterrupt):
        while not pipe.closed:
            wait_for_any([pipe], _IDLE)
            for task in pipe.receive():
                pipe.send(_run(task, engine))


def _run(task: bytes, engine: AbreastEngine) -> Outcome:
    try:
        cell, coming = pickle.loads(task)
        engine.expect(cell.series, coming)
        result = _execute(cell, engine)
    except KeyboardInterrupt:  # while it was being planned
        return Outcome("interrupted")
    except InputError as error:
        return Outcome("refused", " ".join(str(error).split()))
    except Exception as error:
        return Outcome("failed", f"{type(error).__name__}: {error}")
    return Outcome.of(result.summary, None if cell.folder else result)


def _execute(cell: PlannedCell, engine: AbreastEngine) -> Result:
    if cell.scenario.engine == "arrays":
        return execute(cell.scenario, cell.folder, engine=engine)
    if cell.tries_arrays:
        with suppress(Unsupported):  # which is raised before anything is written
            stacked = cell.scenario.model_copy(update={"engine": "arrays"})
            return execute(stacked, cell.folder, engine=engine, check=_require_start_together)
    return execute(cell.scenario, cell.folder)


def _require_start_together(plan: Plan) -> None:
    """Nobody has asked for arrays, so it must give the run that the other engines would."""
    if finds_late_start(plan.draft):
        raise Unsupported("some agent has its map only after T₀")
