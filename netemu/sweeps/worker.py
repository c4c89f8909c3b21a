"""A process that runs one cell after another, and the launcher's handle on it."""

import os
import pickle
import signal
from contextlib import suppress

from netemu import pickler
from netemu.arrays.late_start import finds_late_start
from netemu.arrays.support import Unsupported
from netemu.engines.child import Child, Pipe, die_with, wait_for_any
from netemu.errors import InputError
from netemu.plan.plan import Plan
from netemu.result import Result
from netemu.runner import execute
from netemu.sweeps.cells import Outcome, PlannedCell

_IDLE = 1.0  # seconds that a worker sleeps at a time; a message or a signal wakes it


class Worker:
    """Only `close` blocks. `pipe` is what to wait on for `outcome` to change."""

    def __init__(self) -> None:
        self._child = Child("netemu.sweeps.worker:main", str(os.getpid()))
        self._stopped = False
        self.pipe = self._child.pipe

    @property
    def alive(self) -> bool:
        """Whether it can take another cell."""
        return not self.pipe.closed and self._child.exit_cause() is None

    def begin(self, cell: PlannedCell) -> None:
        """Hand it a cell. Raise InputError if the user's code in it cannot be pickled."""
        try:
            task = pickler.dumps(cell)
        except Exception as error:
            raise InputError(
                f"a cell cannot be sent to a worker process: {error}; "
                "let your code open files and locks when it is called"
            ) from error
        self.pipe.send(task)

    def outcome(self) -> Outcome | None:
        """That of the cell in hand, or None while it is still running."""
        cause = self._child.exit_cause()
        outcomes: list[Outcome] = self.pipe.receive()
        if outcomes:
            return outcomes.pop()
        if cause is None:
            return None
        return Outcome("interrupted") if self._stopped else Outcome("failed", cause)

    def stop(self) -> None:
        """End the cell in hand as Ctrl-C ends a run. There is still an outcome to read."""
        self._stopped = True
        self._child.terminate()

    def close(self) -> None:
        """Kill it, and whatever users' code has started in it."""
        self._child.close()


def main(pipe: Pipe, launcher: str) -> None:
    """The entry of the `Child`. `launcher` is the id of the sweep's own process."""
    die_with(int(launcher))
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        while not pipe.closed:
            wait_for_any([pipe], _IDLE)
            for task in pipe.receive():
                pipe.send(_run(task))


def _run(task: bytes) -> Outcome:
    try:
        cell: PlannedCell = pickle.loads(task)
        result = _execute(cell)
    except KeyboardInterrupt:  # while it was being planned
        return Outcome("interrupted")
    except InputError as error:
        return Outcome("refused", " ".join(str(error).split()))
    except Exception as error:
        return Outcome("failed", f"{type(error).__name__}: {error}")
    return Outcome.of(result.summary, None if cell.folder else result)


def _execute(cell: PlannedCell) -> Result:
    if cell.tries_arrays:
        with suppress(Unsupported):  # which is raised before anything is written
            stacked = cell.scenario.model_copy(update={"engine": "arrays"})
            return execute(stacked, cell.folder, check=_require_start_together)
    return execute(cell.scenario, cell.folder)


def _require_start_together(plan: Plan) -> None:
    """Nobody has asked for arrays, so it must give the run that the other engines would."""
    if finds_late_start(plan.draft):
        raise Unsupported("some agent has its map only after T₀")
