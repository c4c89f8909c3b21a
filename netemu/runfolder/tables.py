"""CSV files in which users' names stay text, even in a spreadsheet."""

import csv
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

TableRow = dict[str, Any]  # one line of a table, by column

_FORMULA = re.compile(r"(?!-?\d+(\.\d+)?$)'*\s*[=+\-@]|'*[\t\r]")


def as_text(value: Any) -> Any:
    """Put a quote before text that a spreadsheet would run as a formula."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


class TableWriter:
    """Each batch of rows is on disk when `add` returns."""

    def __init__(self, path: Path, columns: Sequence[str]) -> None:
        self._path = path
        self._columns = columns
        self._write("w", [map(as_text, columns)])

    def add(self, rows: Iterable[Mapping[str, Any]]) -> None:
        self._write("a", ([as_text(row.get(column)) for column in self._columns] for row in rows))

    def _write(self, mode: str, lines: Iterable[Iterable[Any]]) -> None:
        with self._path.open(mode, newline="", encoding="utf-8") as file:
            csv.writer(file, lineterminator="\n").writerows(lines)


def read_table(path: Path, text_columns: Sequence[str] = ()) -> list[TableRow]:
    """The rows that a TableWriter was given."""

    def value(column: str, cell: str) -> Any:
        if column in text_columns:
            return cell[1:] if cell.startswith("'") and _FORMULA.match(cell[1:]) else cell
        return None if not cell else int(cell) if cell.isdecimal() else float(cell)

    with path.open(newline="", encoding="utf-8-sig") as file:
        return [{k: value(k, cell) for k, cell in row.items()} for row in csv.DictReader(file)]
