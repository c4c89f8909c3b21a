"""Matrices in text, with or without the nodes' names along their sides."""

from collections import Counter

from netemu.errors import InputError
from netemu.topology.files.edge_table import end_columns
from netemu.topology.files.rows import Row
from netemu.topology.graph import check_size, some
from netemu.topology.listing import Entry, Listing
from netemu.topology.objects import MATRIX, matrix_listing
from netemu.topology.quantities import equals, is_blank, is_number, is_quantity

_NO_LINK = {"inf", "infinity", "∞"}


def read_matrix(name: str, rows: list[Row]) -> Listing | None:
    """The listing, or None if the rows are not a matrix."""
    if any(end_columns(row.cells) for row in rows[:20]):
        return None
    # A title, a count of the nodes or a footnote is alone on its line.
    wide = [i for i, row in enumerate(rows) if len(row.cells) > 1]
    if not wide:
        return None
    for start in wide[:5]:
        if listing := _labelled(name, rows[start], rows[start + 1 :]):
            return listing
        if all(map(_is_value, rows[start].cells[1:])):
            break
    return _unlabelled(name, rows[wide[0] : wide[-1] + 1])


def _labelled(name: str, header: Row, below: list[Row]) -> Listing | None:
    """Names along the top, with or without a corner cell, and the same ones down the side."""
    for columns in (header.cells[1:], header.cells):
        known = set(columns)
        body = [row for row in below if len(row.cells) > 1 or row.cells[0] in known]
        names = [row.cells[0] for row in body]
        cornered = columns is not header.cells
        if not body or (cornered and is_number(header.cells[0])) or len(columns) < 2:
            continue
        if sorted(names) == sorted(columns) and _are_values(body, 1):
            if cornered or any(len(row.cells) > len(columns) for row in body):
                return _listing(name, names, columns, [row.after(1) for row in body])
        elif cornered and len(columns) > 2 and 2 * len(known.intersection(names)) > len(columns):
            odd = sorted(known.symmetric_difference(names))
            if odd and _are_values(body, 1):
                raise InputError(
                    f"{name}: the matrix has a row or a column, but not both, for {some(odd)}; "
                    "give its rows and columns the same names"
                )
            if len(columns) > 3:
                return _listing(name, names, columns, [row.after(1) for row in body])
    return None


def _unlabelled(name: str, rows: list[Row]) -> Listing | None:
    n, width = len(rows), max(len(row.cells) for row in rows)
    top = rows[0].cells
    if n == width and _are_values(rows, 0) and (n > 3 or _is_small_matrix(name, rows)):
        names = [str(node) for node in range(n)]
        return _listing(name, names, names, rows)
    if n - 1 == width == len(top) and _are_values(rows[1:], 0):
        worded = not any(map(_is_value, top))
        counted = width > 3 and top in ([str(i + first) for i in range(width)] for first in (0, 1))
        if counted or (worded and (width > 3 or _is_small_matrix(name, rows[1:]))):
            return _listing(name, top, top, rows[1:])
    names = [row.cells[0] for row in rows]
    if n + 1 == width > 3 and _are_values(rows, 1) and not any(map(_is_value, names)):
        return _listing(name, names, names, [row.after(1) for row in rows])
    return None


def _is_small_matrix(name: str, rows: list[Row]) -> bool:
    """Two or three rows of as many numbers might be edges too."""
    ends = [cell for row in rows for cell in row.cells[:2]]
    diagonal = [row.cells[i] for i, row in enumerate(rows) if i < len(row.cells)]
    if (
        not all(is_number(c) and equals(c, round(_approximately(c))) for c in ends)
        or all(equals(cell, 0) or is_blank(cell) for cell in diagonal)
        or all(equals(cell, 0) or equals(cell, 1) for row in rows for cell in row.cells)
    ):
        return True
    pairs = {tuple(row.cells[:2]) for row in rows if len(set(row.cells[:2])) == 2}
    if len(pairs) == len(rows) and len(set(ends)) <= len(rows) + 1:
        return False
    raise InputError(
        f"{name} could be a matrix or {len(rows)} edges; name the nodes along a matrix's top and "
        "side, or put the line 'source target' above edges"
    )


def _approximately(cell: str) -> float:
    return min(abs(float(cell.replace(",", ".").partition("/")[0])), 1e18)


def _is_value(cell: str) -> bool:
    return is_quantity(cell) or is_blank(cell) or cell.lower() in _NO_LINK


def _are_values(rows: list[Row], first: int) -> bool:
    return all(_is_value(cell) for row in rows for cell in row.cells[first:])


def _listing(name: str, names: list[str], columns: list[str], rows: list[Row]) -> Listing:
    check_size(name, len(names), len(names) * (len(names) - 1))
    for side in (names, columns):
        node, count = Counter(side).most_common(1)[0]
        if count > 1:
            raise InputError(f"{name}: the matrix names {node!r} {count} times; name nodes apart")
    entries = []
    for node, (line, cells, blanks) in zip(names, rows, strict=True):
        if not len(cells) <= len(columns) <= len(cells) + blanks:
            raise InputError(
                f"{name}, line {line}: the matrix has {len(columns)} columns, but this row has "
                f"{len(cells)} values; give every row one for each column"
            )
        for column, cell in zip(columns, cells, strict=False):
            if not _is_value(cell):
                raise InputError(f"{name}, line {line}: {cell!r} is not a number like 1234.5")
            if is_quantity(cell):
                entries.append(Entry(node, column, {MATRIX: cell}, line))
    return matrix_listing(names, entries)
