"""The progress bar, on standard error.

It moves the cursor by a carriage return alone, which is all that a notebook obeys. A thread redraws
it, so its clock runs while the work has nothing to report, and reporting costs the work nothing.
"""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any

_REDRAW_EVERY = 0.2  # seconds
_CELLS = 20
_WIDTH = 79
_LEAST_FOR_ESTIMATE = 2.0  # seconds of progress, before which the pace is mostly start-up

ShowShare = Callable[[float, str], None]
ShowRow = Callable[[float, Mapping[str, Any]], None]


@contextmanager
def share_bar(shown: bool, first: str) -> Iterator[ShowShare]:
    """Yield a function of the share done and the text beside the bar, which starts as `first`."""
    if not shown or sys.stderr is None:
        yield lambda _share, _text: None
        return
    bar = _Bar(first)
    try:
        yield bar.update
    finally:
        bar.close()


@contextmanager
def progress_bar(shown: bool) -> Iterator[ShowRow | None]:
    """The bar of one run. Yield a function of the share done and the latest row of metrics."""
    with share_bar(shown, "planning") as update:

        def show(share: float, row: Mapping[str, Any]) -> None:
            text = f"iteration {row['iteration']:,}"
            if row["objective"] is not None:
                text += f"  objective {row['objective']:.6g}"
            update(share, text)

        yield show if shown else None


class _Bar:
    def __init__(self, text: str) -> None:
        self._stream = sys.stderr
        self._text = text
        self._share: float | None = None
        self._opened = self._began = self._updated = time.monotonic()
        self._closing = threading.Event()
        self._write(self._line())
        self._thread = threading.Thread(target=self._redraw, daemon=True)
        self._thread.start()

    def update(self, share: float, text: str) -> None:
        first = self._share is None
        self._share, self._text, self._updated = share, text, time.monotonic()
        if first:
            self._began = self._updated
            self._write(self._line())

    def close(self) -> None:
        self._closing.set()
        self._thread.join(timeout=1)
        self._write("", end="\r")

    def _redraw(self) -> None:
        while not self._closing.wait(_REDRAW_EVERY):
            self._write(self._line())

    def _line(self) -> str:
        clock = str(timedelta(seconds=int(time.monotonic() - self._opened)))
        if self._share is None:
            return f"{self._text}  {clock}"
        worked = self._updated - self._began
        if self._share > 0 and worked > _LEAST_FOR_ESTIMATE:
            clock = f"{timedelta(seconds=int(worked / self._share - worked))} left"
        cells = "#" * round(self._share * _CELLS)
        return f"[{cells:<{_CELLS}}] {self._share:4.0%} {clock} {self._text}"

    def _write(self, line: str, end: str = "") -> None:
        # A line that wraps cannot be drawn over.
        width = _WIDTH
        with suppress(OSError, ValueError, AttributeError):  # it is no terminal
            width = (os.get_terminal_size(self._stream.fileno()).columns or _WIDTH + 1) - 1
        with suppress(OSError, ValueError):  # the terminal has gone, and the work goes on
            self._stream.write(f"\r{line:<{width}.{width}}{end}")
            self._stream.flush()
