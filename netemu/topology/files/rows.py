"""From the text of an edge list or a matrix to rows of cells."""

import csv
import re
from typing import NamedTuple

from netemu import limits
from netemu.errors import InputError

_COMMENT = re.compile(r'"?(?:#(?!N/A|[A-Z/0]+[!?])|%|//)')  # #DIV/0! is a spreadsheet's cell
_TRAILING_COMMENT = re.compile(r"\s+#(?:\s.*)?$")
_SPACED_WITH_DECIMAL_COMMAS = re.compile(r"[^,\s]+\s+[^,\s]+(?:\s+\d+(?:,\d+)?%?)+")
_ARROW = re.compile(r"\s*(?:->|→)\s*")
_SAMPLED_LINES = 200  # enough to tell the separator, whatever title stands above the table


class TextRow(NamedTuple):
    """One line of a file, split into cells.

    `cells` ends at the last that holds something; `blanks` counts the empty ones after it.
    """

    line: int
    cells: list[str]
    blanks: int = 0

    def after(self, count: int) -> "TextRow":
        """The row without its first cells."""
        return TextRow(self.line, self.cells[count:], self.blanks)


def split_rows(name: str, text: str) -> tuple[list[TextRow], list[TextRow]]:
    """The rows that hold something, and the comments above the first of them."""
    if text.count("\n") > limits.EDGES + limits.AGENTS:
        raise InputError(
            f"{name} has more lines than the limit of {limits.EDGES:,} edges; use a smaller graph"
        )
    lines: list[tuple[int, str]] = []
    comments = []
    for number, line in enumerate(text.split("\n"), start=1):
        if _COMMENT.match(line.lstrip()):
            if not lines:
                comments.append((number, line.lstrip("#%/ \t")))
        elif line.strip() and not line.startswith("sep="):
            lines.append((number, _TRAILING_COMMENT.sub("", line) if "#" in line else line))
    separator = _separator([line for _, line in lines[:_SAMPLED_LINES]])
    rows = [_row(name, number, line, separator) for number, line in lines]
    headings = [_row(name, n, line, _separator([line])) for n, line in comments]
    return _without_margin([row for row in rows if row.cells]), headings


def _separator(lines: list[str]) -> str:
    """The mark that most lines have, or else a space."""
    for mark in ";\t|,":
        marked = [line for line in lines if mark in line.strip()]
        if mark == ",":
            marked = [s for s in marked if not _SPACED_WITH_DECIMAL_COMMAS.fullmatch(s.strip())]
        if marked and 2 * len(marked) >= len(lines):
            return mark
    return " "


def _row(name: str, number: int, line: str, separator: str) -> TextRow:
    if separator == " " or (separator == "\t" and "\t" not in line):
        line, separator = " ".join(_ARROW.sub(" ", line).split()), " "
    try:
        fields = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error as error:
        raise InputError(f"{name}, line {number}: {error}") from None
    cells = [cell.strip() for cell in fields]
    while cells and not cells[-1]:
        cells.pop()
    return TextRow(number, cells, len(fields) - len(cells))


def _without_margin(rows: list[TextRow]) -> list[TextRow]:
    """Drop the empty columns to the left of a spreadsheet's table."""
    margin = min((next(i for i, c in enumerate(row.cells) if c) for row in rows), default=0)
    return [row.after(margin) for row in rows] if margin else rows
