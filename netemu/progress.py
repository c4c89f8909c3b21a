"""Progress bars, on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

_REFRESHES = 5  # a second
_CELLS, _WIDTH = 20, 79


@contextmanager
def progress_bar(shown: bool) -> Iterator[Callable[[float, dict[str, Any]], None] | None]:
    """Yield a function of the share done and the latest row of metrics."""
    with share_bar(shown, "planning") as bar:

        def show(share: float, row: dict[str, Any]) -> None:
            objective = "" if row["objective"] is None else f"  objective {row['objective']:.8g}"
            bar(share, f"iteration {row['iteration']:,}{objective}")

        yield show if shown else None


@contextmanager
def share_bar(shown: bool, first: str) -> Iterator[Callable[[float, str], None]]:
    """Yield a function of the share done and the text beside the bar, which starts as `first`."""
    if not shown:
        yield lambda _share, _text: None
        return
    with (_terminal_bar if sys.stderr.isatty() else _plain_bar)(first) as bar:
        yield bar


@contextmanager
def _plain_bar(first: str) -> Iterator[Callable[[float, str], None]]:
    """For a notebook, which obeys a carriage return and no other movement of the cursor."""
    due = 0.0

    def write(line: str, end: str = "") -> None:
        print(f"\r{line:<{_WIDTH}.{_WIDTH}}", end=end, file=sys.stderr, flush=True)

    def show(share: float, text: str) -> None:
        nonlocal due
        if (now := time.monotonic()) >= due:
            due = now + 1 / _REFRESHES
            write(f"[{'#' * round(share * _CELLS):<{_CELLS}}] {share:4.0%} {text}")

    write(first)
    try:
        yield show
    finally:
        write("", end="\r")


@contextmanager
def _terminal_bar(first: str) -> Iterator[Callable[[float, str], None]]:
    from rich.console import Console
    from rich.progress import (
        BarColumn,
        Progress,
        TaskProgressColumn,
        TextColumn,
        TimeRemainingColumn,
    )

    columns = (
        BarColumn(_CELLS),
        TaskProgressColumn(),
        TimeRemainingColumn(),
        TextColumn("{task.description}", markup=False),
    )
    with Progress(
        *columns,
        console=Console(stderr=True),
        transient=True,
        refresh_per_second=_REFRESHES,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(first, total=None)
        yield lambda share, text: bar.update(task, total=1, completed=share, description=text)
