"""A process that runs one cell after another, and the launcher's handle on it.

It is a fresh interpreter: `multiprocessing` would run an unguarded script again, and a fork would
inherit a notebook's threads. Users' code reaches it by cloudpickle.
"""

import ctypes
import os
import signal
import subprocess
import sys
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe

import cloudpickle

from netemu.engines.launchers.fork_client import describe_exit
from netemu.errors import InputError
from netemu.runner import execute
from netemu.sweeps.cells import Cell, Outcome
from netemu.threads import ONE_THREAD

_PR_SET_PDEATHSIG = 1
_MAIN = "import sys; sys.path[:] = sys.argv[2:]; from netemu.sweeps.worker import main; main()"


class Worker:
    def __init__(self) -> None:
        self._line, theirs = Pipe()
        self._stopped = False
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", _MAIN, str(theirs.fileno()), *sys.path],
                stdin=subprocess.DEVNULL,
                stdout=2,  # what a cell prints must not get into the table on standard output
                pass_fds=[theirs.fileno()],
                env=os.environ | ONE_THREAD,
                start_new_session=True,  # Ctrl-C is for the launcher, which ends the sweep in order
            )

    def fileno(self) -> int:
        """Readable once there is an outcome."""
        return self._line.fileno()

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def begin(self, cell: Cell) -> None:
        try:
            task = cloudpickle.dumps(cell)
        except Exception as error:
            raise InputError(
                f"a cell cannot be sent to a worker process: {error}; "
                "let your code open files and locks when it is called"
            ) from error
        with suppress(ConnectionError):  # `outcome` tells of a worker that is gone
            self._line.send_bytes(task)

    def outcome(self) -> Outcome:
        try:
            outcome: Outcome = self._line.recv()
        except (EOFError, OSError):
            cause = describe_exit(self._process.wait())
            return Outcome("interrupted") if self._stopped else Outcome("failed", cause)
        return outcome

    def stop(self) -> None:
        """End the cell in hand as Ctrl-C ends a run. There is still an outcome to read."""
        self._stopped = True
        self._process.terminate()

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._line.close()


def main() -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    line = Connection(int(sys.argv[1]))
    with suppress(EOFError, ConnectionError):
        while True:
            outcome = _run(line.recv_bytes())
            sys.stdout.flush()
            line.send(outcome)


def _run(task: bytes) -> Outcome:
    try:
        cell: Cell = cloudpickle.loads(task)
        result = execute(cell.scenario, cell.folder)
    except InputError as error:
        return Outcome("refused", " ".join(str(error).split()))
    except Exception as error:
        return Outcome("failed", f"{type(error).__name__}: {error}")
    summary = result.summary
    return Outcome(summary["status"], summary["reason"], summary, None if cell.folder else result)
