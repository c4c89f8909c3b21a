"""Which of a sheet's first lines are titles, and which is the header."""

import re
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

from netemu.tables.numbers import is_number
from netemu.tables.sheet import Row, Sheet
from netemu.tables.table import MISSING

Recogniser = Callable[[list[str]], object]  # whether cells are headings that the caller knows

PREAMBLE = 20  # lines that may come before a header
_WORD = re.compile(r"(?!(?:inf|infinity|none|na|nan|null)$)[^\w.]*[^\W\d]", re.IGNORECASE)
_SERIES = 3  # rising numbers that look like headings: years, wavelengths or 0, 1, 2
_APART = 10  # times that such headings are larger than all below them


class Header(NamedTuple):
    """The headings, if any, and the lines above the first row, which may be `unsure`."""

    cells: list[str]
    skipped: int
    unsure: bool = False


def find_header(sheet: Sheet, stated: bool | None, knows: Recogniser | None) -> Header:
    """A header has headings that the caller `knows`, or words above columns of numbers."""
    rows = sheet.top
    if knows and stated is not False:
        for row in rows[:PREAMBLE]:
            if knows(row.cells):
                return Header(row.cells, row.line)
            if len(row.cells) > 1 and is_number(row.cells[0]):
                break
    body = [row.cells for row in rows[len(rows) // 2 :]]
    numeric = [
        k
        for k in range(sheet.width)
        if 2 * sum(k < len(cells) and is_number(cells[k]) for cells in body) > len(body)
    ]
    skipped = 0
    while len(rows) > 1 and _is_title(rows, numeric, sheet.separator):
        skipped, rows = rows[0].line, rows[1:]
    if rows and (stated or (stated is None and _has_words_above(rows[0], numeric))):
        return Header(rows[0].cells, rows[0].line)
    for cells in reversed(sheet.comments):
        # Prose may have as many words as the table has columns, but seldom as many commas.
        is_worded = sheet.separator != " " and all(map(_WORD.match, cells)) and len(cells) > 1
        is_split = sheet.separator.join(cells) in sheet.preamble
        fits = stated is not False and len(cells) == max(map(len, body), default=0)
        if fits and ((knows and knows(cells)) or (is_worded and is_split)):
            return Header(cells, skipped)
    return Header([], skipped, stated is None and len(rows) > 1 and _is_odd(rows, numeric))


def _above(row: Row, numeric: list[int]) -> list[str]:
    return [row.cells[k] for k in numeric if k < len(row.cells) and row.cells[k] not in MISSING]


def _has_words_above(row: Row, numeric: list[int]) -> bool:
    above = _above(row, numeric)
    return any(map(_WORD.match, above)) and not any(map(is_number, above))


def _is_title(rows: list[Row], numeric: list[int], separator: str) -> bool:
    """Whether the first row is one piece of text above the table, as "Results" is."""
    first, *rest = rows
    text, *more = [cell for cell in first.cells if cell]
    if is_number(text) or text in MISSING or any(text in row.cells for row in rest):
        return False
    width = len(rest[-1].cells)
    if more and _WORD.match(text) and separator == " " and 0 in numeric:
        return _has_words_above(rest[0], numeric) or len(first.cells) not in (width, width - 1)
    return not more and width > 1


def _is_odd(rows: list[Row], numeric: list[int]) -> bool:
    """Whether the first row is so unlike the others that it could be a header after all."""
    first, *rest = rows
    above = _above(first, numeric)
    if not numeric or not all(map(is_number, above)):
        return True
    try:
        series = [float(cell) for cell in above]
        below = [float(cell) for row in rest for cell in _above(row, numeric)]
    except ValueError:
        return False
    steps = {later - earlier for earlier, later in pairwise(series)}
    if len(series) < _SERIES or min(steps) <= 0:
        return False
    even = len(steps) == 1 and all(map(float.is_integer, series))
    fractions = 2 * sum(not number.is_integer() for number in below) > len(below)
    counting = series == list(range(len(series)))
    return counting or (even and fractions) or series[0] > _APART * max(map(abs, below), default=0)
