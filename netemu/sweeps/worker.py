"""The launcher's handle on a process that runs one cell after another."""

import os
from collections.abc import Sequence

from netemu import pickler
from netemu.engines.child import Child
from netemu.errors import InputError
from netemu.sweeps.cells import Outcome, PlannedCell


class Worker:
    """Only `close` blocks. `pipe` is what to wait on for `outcome` to change."""

    def __init__(self) -> None:
        self._child = Child("netemu.sweeps.working:main", str(os.getpid()))
        self._stopped = False
        self.pipe = self._child.pipe

    @property
    def alive(self) -> bool:
        """Whether it can take another cell."""
        return not self.pipe.closed and self._child.exit_cause() is None

    def begin(self, cell: PlannedCell, coming: Sequence[PlannedCell]) -> None:
        """Hand it a cell. Raise InputError if the user's code in it cannot be pickled.

        The `coming` cells are of the same series, and are likely to be its next ones.
        """
        steps = [other.scenario.protocol.step for other in coming]
        try:
            task = pickler.dumps((cell, steps))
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
