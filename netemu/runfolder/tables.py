"""CSV files in which users' names stay text, even in a spreadsheet."""

import csv
import io
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

TableRow = dict[str, Any]  # one line of a table, by column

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
        lines = _encode([row.get(column) for column in self._columns] for row in rows)
        size = self._path.stat().st_size
        try:
            with self._path.open("ab") as file:
                file.write(lines)
        except OSError:
            os.truncate(self._path, size)
            raise


def parse_table(text: str, text_columns: Sequence[str] = ()) -> list[TableRow]:
    """The rows that a TableWriter was given."""

    def value(column: str, cell: str) -> str | float | None:
        if column in text_columns:
            quoted = cell.startswith("'") and _FORMULA.match(cell[1:])
            return cell[1:] if quoted else cell
        if not cell:
            return None
        return int(cell) if cell.isdecimal() else float(cell)

    rows = csv.DictReader(io.StringIO(text, newline=""))
    return [{column: value(column, cell) for column, cell in row.items()} for row in rows]


def _encode(lines: Iterable[Iterable[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(as_text, line) for line in lines)
    return text.getvalue().encode()
