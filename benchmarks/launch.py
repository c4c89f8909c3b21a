"""Running one command with one BLAS thread, timed from outside."""

import os
import signal
import subprocess
import time
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple

from benchmarks.bench import TOTAL, Failed, Figures
from benchmarks.memory import watch_memory
from netemu.threads import ONE_THREAD

ROOT = Path(__file__).parents[1]
_GRACE = 10  # seconds between SIGTERM and SIGKILL


class Launch(NamedTuple):
    """A command that has run to its end."""

    started: float  # by time.time(), which the command can read too
    figures: Figures
    output: str


def launch(command: Sequence[object], timeout: float, *, memory: bool = False) -> Launch:
    """Raise Failed unless it succeeds. Watching the `memory` takes up to a tenth of a core."""
    started = time.time()
    try:
        process = subprocess.Popen(
            list(map(str, command)),
            cwd=ROOT,
            env=os.environ | ONE_THREAD,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
    except OSError as error:
        raise Failed(f"cannot start {command[0]}: {error.strerror}") from None
    unwatched: Figures = {}
    with watch_memory(process.pid) if memory else nullcontext(unwatched) as held:
        output, errors = _wait(process, timeout)
        total = time.time() - started
    if process.returncode:
        lines = [line for line in (errors or output).splitlines() if line.strip("- ")]
        raise Failed(f"exit status {process.returncode}: {' '.join(lines[-3:])}")
    return Launch(started, {TOTAL: total} | held, output)


def _wait(process: subprocess.Popen[str], timeout: float) -> tuple[str, str]:
    try:
        return process.communicate(timeout=timeout)
    except subprocess.TimeoutExpired:
        raise Failed(f"not done after {timeout:g} s; raise --timeout") from None
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGTERM)
            try:
                process.communicate(timeout=_GRACE)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
