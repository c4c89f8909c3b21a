"""CSV files in which users' names stay text, even in a spreadsheet."""

import csv
import io
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netemu.runfolder.columns import Columns, TableRow, values

__all__ = ["TableRow", "TableWriter", "as_text", "parse_table", "unquoted"]

# Text that a spreadsheet would run, with or without quotes before it. A negative number is safe.
_FORMULA = re.compile(r"(?!-?\d+(\.\d+)?$)'*\s*[=+\-@]|'*[\t\r]")


def as_text(value: Any) -> Any:
    """Put a quote before text that a spreadsheet would run as a formula."""
    if isinstance(value, str) and _FORMULA.match(value):
        return f"'{value}"
    return value


class TableWriter:
    """Begins a file with its heading, and adds rows to it."""

    def __init__(self, path: Path, columns: Sequence[str]) -> None:
        self._path = path
        self._columns = columns
        path.write_bytes(_encode([columns]))

    def add(self, rows: Iterable[Mapping[str, Any]]) -> None:
        """On return the rows are in the file. On an OSError none of them is."""
        if isinstance(rows, Columns):
            blocks: Iterable[bytes] = _encode_columns(rows, self._columns)
        else:
            blocks = [_encode([row.get(column) for column in self._columns] for row in rows)]
        size = self._path.stat().st_size
        try:
            with self._path.open("ab") as file:
                file.writelines(blocks)
        except OSError:
            os.truncate(self._path, size)
            raise


def parse_table(text: str, text_columns: Sequence[str] = ()) -> list[TableRow]:
    """The rows that a TableWriter was given."""

    def value(column: str, cell: str) -> str | float | None:
        if column in text_columns:
            return unquoted(cell)
        if not cell:
            return None
        return int(cell) if cell.isdecimal() else float(cell)

    rows = csv.DictReader(io.StringIO(text, newline=""))
    rows.fieldnames = list(map(unquoted, rows.fieldnames or ()))
    return [{column: value(column, cell) for column, cell in row.items()} for row in rows]


def unquoted(cell: str) -> str:
    """The text that `as_text` was given."""
    quoted = cell.startswith("'") and _FORMULA.match(cell[1:])
    return cell[1:] if quoted else cell


def _encode(lines: Iterable[Iterable[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(as_text, line) for line in lines)
    return text.getvalue().encode()


def _encode_columns(table: Columns, columns: Sequence[str]) -> Iterator[bytes]:
    """The lines that `_encode` would give, with each distinct value written only once."""

    @cache
    def text_cell(text: str) -> str:
        return _encode([[text, None]]).decode().removesuffix(",\n")

    def cells(array: NDArray[Any]) -> list[str]:
        if array.dtype == object:
            return list(map(text_cell, array.tolist()))
        distinct, places = np.unique(array, return_inverse=True)
        texts = ["" if number is None else repr(number) for number in values(distinct)]
        return values(np.array(texts, object)[places])

    for chunk in table.chunks():
        lines = zip(*(cells(chunk.arrays[column]) for column in columns), strict=True)
        yield ("\n".join(map(",".join, lines)) + "\n").encode()
