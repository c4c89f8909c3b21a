"""Numbers as people spell them. One table has one decimal mark."""

import re
from typing import Any

from netemu.errors import InputError

_PLAIN = r"[-+−]?(?:\d+M?\d*|M\d+)(?:[eE][-+]?\d+)?"
_GROUPED = r"[-+−]?[1-9]\d{0,2}(?:[G \xa0\u202f'’]\d{3})+(?:M\d*)?"
_SPELLINGS = {
    mark: re.compile(f"{_PLAIN}|{_GROUPED}".replace("M", f"[{mark}]").replace("G", group))
    for mark, group in (".,", ",.")
}
_TO_PYTHON = {
    ".": str.maketrans("−", "-", ", \xa0\u202f'’"),
    ",": str.maketrans("−,", "-.", ". \xa0\u202f'’"),
}
_UNUSUAL = {mark: re.compile(f"[{''.join(map(chr, table))}]") for mark, table in _TO_PYTHON.items()}


def is_number(cell: str) -> bool:
    """Whether the cell is a number, with either decimal mark."""
    return not cell.endswith(",") and any(form.fullmatch(cell) for form in _SPELLINGS.values())


def has_decimal_comma(cell: str) -> bool:
    """Whether the cell is a number only if its comma is the decimal mark."""
    with_comma = "," in cell[:-1] and _SPELLINGS[","].fullmatch(cell)
    return bool(with_comma) and not _SPELLINGS["."].fullmatch(cell)


def decimal_mark(name: str, text: Any, advice: str) -> str:
    """The mark that a frame of text cells shows. A doubt is refused, with `advice`."""
    doubtful = None
    for column in text:
        for cell in text[column].dropna().unique():
            if "," not in cell:
                continue
            marks = [mark for mark, form in _SPELLINGS.items() if form.fullmatch(cell)]
            if len(marks) == 1:
                return marks[0]
            if marks and not doubtful:
                doubtful = (
                    f"{_place(name, text[column], cell)} could have a decimal comma or not, so "
                    f"could be {cell.replace(',', '')} or {cell.replace(',', '.')}; {advice}"
                )
    if doubtful:
        raise InputError(doubtful)
    return "."


def respelled(name: str, cells: Any, decimal: str) -> Any:
    """A column of text, with its numbers as Python spells them."""
    spellings = {}
    for cell in cells.dropna().unique():
        if _UNUSUAL[decimal].search(cell) is None:
            continue
        if _SPELLINGS[decimal].fullmatch(cell):
            spellings[cell] = cell.translate(_TO_PYTHON[decimal])
        elif is_number(cell):
            raise InputError(
                f"{_place(name, cells, cell)} does not have the decimal mark {decimal!r} of other "
                "numbers; use one mark throughout"
            )
    return cells.map(spellings).fillna(cells) if spellings else cells


def _place(name: str, cells: Any, cell: str) -> str:
    return f"{name}, line {(cells == cell).idxmax()}, column {cells.name + 1}: {cell}"
