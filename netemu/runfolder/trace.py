"""A run's trace as data frames. It can have millions of rows, so it is read a block at a time."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from netemu.runfolder.layout import TRACE
from netemu.runfolder.reading import UNFINISHED, reading, rows_written, unreadable
from netemu.runfolder.record import RunRecord
from netemu.runfolder.tables import TableRow, unquoted

TIMES = ["sent", "arrived", "last_arrived"]

_BLOCK_ROWS = 2**18
_BLOCK_BYTES = 2**22
_DIGITS = 9  # of a time in seconds, which is a whole number of nanoseconds
_TYPES = dict.fromkeys(TRACE.columns, "float64") | dict.fromkeys(TRACE.text, "object")
_REQUIRED = [name for name in TRACE.columns if name not in TRACE.optional]


def is_traced(run: RunRecord) -> bool:
    """Whether the run has kept its messages."""
    return bool(run.trace_rows) or bool(run.folder and (run.folder / TRACE.file).exists())


def whole_trace(run: RunRecord) -> Any:
    """Every message. A run that was not traced has the columns, and no row."""
    return pd.concat(trace_blocks(run), ignore_index=True)


def trace_blocks(run: RunRecord) -> Iterator[Any]:
    """At least one, with times that count from T₀. A damaged file raises InputError."""
    blocks = _read_blocks(run.folder, run.summary) if run.folder else _held_blocks(run.trace_rows)
    yield next(blocks, _typed(pd.DataFrame()))
    yield from blocks


def _held_blocks(rows: list[TableRow]) -> Iterator[Any]:
    for first in range(0, len(rows), _BLOCK_ROWS):
        yield _typed(pd.DataFrame(rows[first : first + _BLOCK_ROWS]))


def _read_blocks(folder: Path, summary: dict[str, Any]) -> Iterator[Any]:
    written, read = rows_written(folder, TRACE, summary), 0
    with reading(folder, TRACE.file) as path:
        if not written and not path.exists():
            return
        lines, torn = _whole_lines(path)
    if not lines or (torn and summary["status"] not in UNFINISHED):
        raise unreadable(folder, TRACE.file, "is cut short")
    with reading(folder, TRACE.file), _reader(path, rows=lines - 1) as reader:
        for block in reader:
            read += len(block)
            if block[_REQUIRED].isna().any(axis=None):
                raise ValueError("a cell is empty")
            block = _upgraded(_typed(_unquoted(block)), summary)
            yield block.round(dict.fromkeys(TIMES, _DIGITS))
    if read < written:
        raise unreadable(folder, TRACE.file, "is cut short")


def _whole_lines(path: Path) -> tuple[int, bool]:
    """Their number, and whether part of another follows them."""
    lines, torn = 0, False
    with path.open("rb") as file:
        for block in iter(partial(file.read, _BLOCK_BYTES), b""):
            lines += block.count(b"\n")
            torn = not block.endswith(b"\n")
    return lines, torn


def _reader(path: Path, rows: int) -> Any:
    """Only an empty cell is missing, so that an agent may be called NA."""
    return pd.read_csv(
        path,
        dtype=_TYPES,
        nrows=rows,
        chunksize=_BLOCK_ROWS,
        keep_default_na=False,
        na_values=[""],
        encoding="utf-8-sig",
    )


def _unquoted(block: Any) -> Any:
    for name in block.columns.intersection(TRACE.text):
        texts = {cell: unquoted(cell) for cell in block[name].dropna().unique()}
        block[name] = block[name].map(texts)
    return block


def _typed(block: Any) -> Any:
    """With every column, since an earlier version wrote fewer. Missing text is empty."""
    block = block.reindex(columns=TRACE.columns).astype(_TYPES)
    texts = {name: block[name].where(block[name].notna(), "") for name in TRACE.text}
    return block.assign(**texts).astype({"bytes": "int64", "iteration": "Int64"})


def _upgraded(block: Any, summary: dict[str, Any]) -> Any:
    """In format 1, times counted from the start of discovery, and only a first arrival was kept."""
    if summary["format"] == 1:
        block["last_arrived"] = block.arrived
        block[TIMES] -= summary["discovery"]["seconds"]
    return block
