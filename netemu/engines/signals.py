"""Turning Ctrl-C, SIGTERM and SIGHUP into a request to stop in order.

The first signal only asks, so that no state is left half changed. KeyboardInterrupt is raised when
asking is not enough: on a later signal, or when an agent's own code does not come back.
"""

import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

from netemu.driver import Driver

# Seconds. A terminal's Ctrl-C and a parent's SIGTERM often come together, and are one request.
_SAME_REQUEST = 1.0
_STUCK = 3.0  # seconds after a request, for an agent's step to end by itself
_LOOK_EVERY = 1.0  # seconds between looks for a Stop from inside a step
_OUTPUTS = (1, 2)  # the descriptors of standard output and standard error


@contextmanager
def stop_on_signals(stop: Callable[[], None]) -> Iterator[None]:
    """Call `stop` on Ctrl-C, SIGTERM or SIGHUP. It does nothing outside the main thread.

    A SIGHUP that is being ignored, as under `nohup`, stays ignored. Windows has no SIGHUP, and
    Ctrl-Break takes its place.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    numbers = [signal.SIGINT, signal.SIGTERM]
    if sys.platform == "win32":
        numbers.append(signal.SIGBREAK)
    elif signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:
        numbers.append(signal.SIGHUP)
    handler = _Handler(stop)
    before = {number: signal.signal(number, handler) for number in numbers}
    try:
        yield
    finally:
        handler.cancel()
        for number, earlier in before.items():
            signal.signal(number, earlier or signal.SIG_DFL)


@contextmanager
def break_stuck_steps(told_to_stop: Callable[[], bool]) -> Iterator[None]:
    """Raise KeyboardInterrupt in a step that holds up a stop for two looks in a row.

    A step blocks the loop that reads orders, so a timer's signal does the looking. It does nothing
    outside the main thread.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    held_up = False

    def look(_number: int, frame: FrameType | None) -> None:
        nonlocal held_up
        held_up_before = held_up
        held_up = _is_in_step(frame) and told_to_stop()
        if held_up and held_up_before:
            raise KeyboardInterrupt

    earlier = signal.signal(signal.SIGALRM, look)
    signal.setitimer(signal.ITIMER_REAL, _LOOK_EVERY, _LOOK_EVERY)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, earlier or signal.SIG_DFL)


def interrupt() -> None:
    """A `stop` for work that has nothing to keep."""
    raise KeyboardInterrupt


class _Handler:
    def __init__(self, stop: Callable[[], None]) -> None:
        self._stop = stop
        self._asked_at: float | None = None
        self._watchdog: threading.Timer | None = None
        self._terminals = [output for output in _OUTPUTS if os.isatty(output)]

    def __call__(self, _number: int, _frame: object) -> None:
        self._leave_dead_terminals()
        if self._asked_at is None:
            self._asked_at = time.monotonic()
            self._watchdog = threading.Timer(_STUCK, _insist_if_stuck)
            self._watchdog.daemon = True
            self._watchdog.start()
            self._stop()
        elif time.monotonic() > self._asked_at + _SAME_REQUEST:
            raise KeyboardInterrupt

    def cancel(self) -> None:
        if self._watchdog:
            self._watchdog.cancel()

    def _leave_dead_terminals(self) -> None:
        """Every write to a terminal that has hung up fails, and would fail the run with it."""
        for output in self._terminals:
            if not os.isatty(output):
                nowhere = os.open(os.devnull, os.O_WRONLY)
                os.dup2(nowhere, output)
                os.close(nowhere)


def _insist_if_stuck() -> None:
    """Engines look for a stop between steps, so a step still going on has not come back."""
    main = threading.main_thread().ident
    assert main is not None
    if not _is_in_step(sys._current_frames()[main]):
        return
    if sys.platform == "win32":
        signal.raise_signal(signal.SIGINT)  # which wakes a sleeping main thread there
    else:
        signal.pthread_kill(main, signal.SIGINT)


def _is_in_step(innermost: FrameType | None) -> bool:
    return any(frame.f_code is Driver.step.__code__ for frame, _ in traceback.walk_stack(innermost))
