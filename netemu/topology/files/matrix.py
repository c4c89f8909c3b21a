"""Matrices in text, with or without the nodes' names along their sides."""

import re
from collections import Counter
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from netemu.errors import InputError
from netemu.tables.header import PREAMBLE
from netemu.tables.sheet import Row
from netemu.topology.files.ends import headed_ends
from netemu.topology.graph import check_size, some
from netemu.topology.listing import Entry, Listing
from netemu.topology.objects import MATRIX, matrix_listing
from netemu.topology.quantities import (
    equals,
    is_blank,
    is_number,
    is_quantity,
    quantity_of,
    unit_in,
)

_NO_LINK = {"inf", "infinity", "∞"}
_WHOLE = re.compile(r"\d+(?:[.,]0+(?:[eE]\+00)?)?")
_FIRST_HEADERS = 5  # rows that are tried as the names along the top, since titles may come first
_ENDS = 2  # the cells of an edge that come before its values
_SMALL = 3  # a square of so many rows could as well be edges: a sender, a receiver and a value


class TextRow(NamedTuple):
    """A line's `cells`, up to the last that holds something, and the number of `blanks` after."""

    line: int
    cells: list[str]
    blanks: int = 0

    @property
    def name(self) -> str:
        """The first cell, which names the row if the matrix has names down its side."""
        return self.cells[0]

    @property
    def ends(self) -> tuple[str, ...]:
        """The cells that would be the sender and the receiver in a list of edges."""
        return tuple(self.cells[:_ENDS])

    @property
    def width(self) -> int:
        """The number of cells, with the blank ones at the end."""
        return len(self.cells) + self.blanks

    def holds(self, place: int, test: Callable[[str], bool]) -> bool:
        """Whether the cell at this place passes the test, or the row ends before it."""
        return place >= len(self.cells) or test(self.cells[place])

    def after(self, count: int) -> "TextRow":
        """The row without its first cells."""
        return TextRow(self.line, self.cells[count:], self.blanks)


class _Grid(NamedTuple):
    """The names of the rows and of the columns, and the rows without their names."""

    names: list[str]
    columns: list[str]
    rows: list[TextRow]
    corner: str = ""


def read_matrix(name: str, lines: list[Row], zeros: bool) -> Listing | None:
    """The listing, or None if the lines are not a matrix."""
    rows = _trimmed(lines)
    # A title, a count of the nodes or a footnote is alone on its line.
    wide = [i for i, row in enumerate(rows) if row.width > 1]
    if (
        not wide
        or any(headed_ends(r.cells) for r in rows[:PREAMBLE])
        or _heads_values(rows[wide[0]])
    ):
        return None
    grid = None
    for start in wide[:_FIRST_HEADERS]:
        grid = _labelled(name, rows[start], rows[start + 1 :])
        if grid or (rows[start].cells[1:] and _are_values([rows[start]], 1)):
            break
    grid = grid or _unlabelled(name, rows, wide)
    if grid is None:
        return None
    listing = _listing(name, grid, zeros)
    listing.units[MATRIX] = unit_in(grid.corner)
    return listing


def _trimmed(lines: list[Row]) -> list[TextRow]:
    """The rows without the empty columns to the left of a spreadsheet's table."""
    filled = [[k for k, cell in enumerate(row.cells) if cell] for row in lines]
    margin = min((places[0] for places in filled if places), default=0)
    return [
        TextRow(row.line, row.cells[margin : places[-1] + 1], len(row.cells) - places[-1] - 1)
        for row, places in zip(lines, filled, strict=True)
        if places
    ]


def _heads_values(row: TextRow) -> bool:
    """Whether the third cell names a quantity, as in the header of an edge table."""
    return len(row.cells) > _ENDS and quantity_of(row.cells[_ENDS]) is not None


def _labelled(name: str, header: TextRow, below: list[TextRow]) -> _Grid | None:
    """Names along the top, with or without a corner cell, and the same ones down the side."""
    body = [row for row in below if row.width > 1]
    header, *body = _without_remarks(header, body)
    names = [row.name for row in body]
    spelt = (
        _names_from_r(header, body)
        | {node.casefold(): node for node in names}
        | {node: node for node in names}
    )
    top = [spelt.get(cell) or spelt.get(cell.casefold(), cell) for cell in header.cells]
    corner, *columns = top
    if len(columns) > 1 and not is_number(corner):
        odd = sorted(set(names).symmetric_difference(columns))
        if not odd and (len(columns) > _SMALL or _are_values(body, 1)):
            return _Grid(names, columns, [row.after(1) for row in body], corner)
        if odd and 2 * len(odd) < len(top) and set(names) != set(top) and _are_values(body, 1):
            raise InputError(
                f"{name}: the matrix has a row or a column, but not both, for {some(odd)}; "
                "give its rows and columns the same names, or if it is a list of edges, say what "
                "its columns are with topology.columns"
            )
    if len(top) > 1 and sorted(names) == sorted(top) and _are_values(body, 1):
        longer = all(row.width > len(top) for row in body)
        return _Grid(names, top, [row.after(1) for row in body]) if longer else None
    return None


def _names_from_r(header: TextRow, body: list[TextRow]) -> dict[str, str]:
    """R heads the column of row 1 with V1 or X1, in a matrix and in a list of edges alike."""
    names = [row.name for row in body]
    top = [cell for cell in header.cells if cell]
    if top not in ([letter + node for node in names] for letter in "VX"):
        return {}
    hollow = all(row.holds(k, _is_zero) or row.holds(k, is_blank) for k, row in enumerate(body, 1))
    is_matrix = len(body) > _SMALL or hollow
    return dict(zip(top, names, strict=True)) if is_matrix else {}


def _without_remarks(header: TextRow, body: list[TextRow]) -> list[TextRow]:
    """Move the column of names to the left, and drop any other column of words."""
    width = len(header.cells)
    if width <= _SMALL or not body or any(r.width != width for r in body):
        return [header, *body]
    table = [header.cells, *(row.cells + [""] * row.blanks for row in body)]
    words = [i for i in range(width) if not any(is_quantity(cells[i]) for cells in table[1:])]
    for side in words:
        names = {cells[side] for cells in table[1:]}
        if names <= set(header.cells):
            kept = [i for i, cell in enumerate(header.cells) if cell in names or i not in words]
            return [
                TextRow(row.line, [cells[i] for i in (side, *kept)])
                for row, cells in zip([header, *body], table, strict=True)
            ]
    return [header, *body]


def _unlabelled(name: str, rows: list[TextRow], wide: list[int]) -> _Grid | None:
    """No names, or names along one side only."""
    width = max(len(row.cells) for row in rows)
    first = next((i for i in wide if len(rows[i].cells) > 1), wide[0])
    rows = rows[first : wide[-1] + 1]
    n, top, side = len(rows), rows[0].cells, [row.name for row in rows]
    if n == width and _are_values(rows, 0) and _is_no_edge_list(name, rows):
        names = [str(node) for node in range(n)]
        return _Grid(names, names, rows)
    if n - 1 == width == len(top) and _are_values(rows[1:], 0):
        counted = width > _SMALL and top in (
            [str(i + start) for i in range(width)] for start in (0, 1)
        )
        if counted or (not any(map(_is_value, top)) and _is_no_edge_list(name, rows[1:])):
            return _Grid(top, top, rows[1:])
    if n + 1 == width > _SMALL and _are_values(rows, 1) and not any(map(_is_value, side)):
        return _Grid(side, side, [row.after(1) for row in rows])
    if width > _SMALL and abs(n - width) <= 1 and _is_mostly_values(rows):
        odd = (f"{c!r} on line {r.line}" for r in rows for c in r.cells if not _is_value(c))
        fault = next((f"{cell} is not a number" for cell in odd), f"is {n} by {width}")
        raise InputError(
            f"{name} looks like a matrix, but {fault}; make it square, with any names along the "
            "top and the left, or say what a list's columns are with topology.columns"
        )
    return None


def _is_no_edge_list(name: str, rows: list[TextRow]) -> bool:
    """A square of two or three rows of numbers might be edges too."""
    if len(rows) > _SMALL:
        return True
    ends = [cell for row in rows for cell in row.ends]
    if (
        not all(map(_WHOLE.fullmatch, ends))
        or all(row.holds(k, _is_zero) for k, row in enumerate(rows))
        or all(equals(cell, 0) or equals(cell, 1) for row in rows for cell in row.cells)
    ):
        return True
    pairs = {row.ends for row in rows if len(set(row.ends)) == _ENDS}
    if len(pairs) == len(rows) and len(set(ends)) <= len(rows) + 1:
        return False
    raise InputError(
        f"{name} could be a matrix or {len(rows)} edges; name the nodes along a matrix's top and "
        "left, or say what a list's columns are with topology.columns"
    )


def _is_zero(cell: str) -> bool:
    return equals(cell, 0)


def _is_mostly_values(rows: list[TextRow]) -> bool:
    values = [_is_value(cell) for row in rows for cell in row.cells]
    return 2 * sum(values) > len(values) and not any(map(quantity_of, rows[0].cells))


@lru_cache(maxsize=4096)
def _is_value(cell: str) -> bool:
    return is_quantity(cell) or is_blank(cell) or cell.lower() in _NO_LINK


def _are_values(rows: list[TextRow], first: int) -> bool:
    """Whether a matrix could hold all these rows' cells, from the place `first` on."""
    return all(_is_value(cell) for row in rows for cell in set(row.cells[first:]))


def _listing(name: str, grid: _Grid, zeros: bool) -> Listing:
    for side in (grid.names, grid.columns):
        if "" in side:
            raise InputError(f"{name}: a node of the matrix has no name; give it one")
        node, count = Counter(side).most_common(1)[0]
        if count > 1:
            raise InputError(f"{name}: the matrix names {node!r} {count} times; name nodes apart")
    counts = Counter(cell for row in grid.rows for cell in row.cells)
    numbers = set(filter(is_quantity, counts))
    links = {cell for cell in numbers if zeros or not equals(cell, 0)}
    check_size(name, len(grid.names), sum(counts[cell] for cell in links) - len(grid.names))
    entries = []
    for node, row in zip(grid.names, grid.rows, strict=True):
        _check_row(name, row, len(grid.columns), numbers)
        cells = zip(grid.columns, row.cells, strict=False)
        entries += [
            Entry(node, to, {MATRIX: cell}, row.line) for to, cell in cells if cell in links
        ]
    listing = matrix_listing(grid.names, entries)
    pairs = len(grid.names) * (len(grid.names) - 1)
    given = sum(
        cell in numbers
        for node, row in zip(grid.names, grid.rows, strict=True)
        for to, cell in zip(grid.columns, row.cells, strict=False)
        if to != node
    )
    if given < pairs:
        listing.notes.append(f"took {pairs - given:,} cell(s) with no number for no link")
    return listing


def _check_row(name: str, row: TextRow, width: int, numbers: set[str]) -> None:
    if not len(row.cells) <= width <= row.width:
        raise InputError(
            f"{name}, line {row.line}: the matrix has {width} columns, but this row has "
            f"{len(row.cells)} values; give every row one for each column"
        )
    for cell in row.cells:
        if cell not in numbers and not _is_value(cell):
            raise InputError(f"{name}, line {row.line}: {cell!r} is not a number like 1234.5")
