"""Progress bars, on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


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
    from rich.console import Console
    from rich.progress import (
        BarColumn,
        Progress,
        TaskProgressColumn,
        TextColumn,
        TimeRemainingColumn,
    )

    columns = (
        BarColumn(20),
        TaskProgressColumn(),
        TimeRemainingColumn(),
        TextColumn("{task.description}"),
    )
    with Progress(
        *columns,
        console=Console(stderr=True),
        transient=True,
        refresh_per_second=5,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(first, total=None)
        yield lambda share, text: bar.update(task, total=1, completed=share, description=text)
