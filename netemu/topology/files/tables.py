"""A sheet or a data frame, which is a matrix or a list of edges."""

import re
from dataclasses import replace
from typing import Any

import pandas as pd

from netemu.errors import InputError
from netemu.tables.header import PREAMBLE
from netemu.tables.numbers import decimal_mark, respelled
from netemu.tables.sheet import Row, Sheet
from netemu.tables.table import Table, from_frame
from netemu.topology.columns import Columns, names_percent
from netemu.topology.files.edge_table import edge_table, read_edges
from netemu.topology.files.matrix import read_matrix
from netemu.topology.listing import Listing
from netemu.topology.moving.headings import is_trace_header
from netemu.topology.quantities import is_number, time_unit_in, unit_in

_ARROW = re.compile(r"[ \t]*(?:->|→)[ \t]*")
_TWO_WAY_ARROW = re.compile(r"[ \t]+(?:--|<->|↔)[ \t]+")
_UNDIRECTED = re.compile(r"^(?:% *sym\b|# *Undirected graph\b)", re.MULTILINE)  # KONECT and SNAP
_MARKED_NUMBER = re.compile(r"[, \xa0\u202f'’]\d")


def sheet_listing(sheet: Sheet, zeros: bool, columns: Columns | None) -> Listing:
    """With `zeros`, a matrix's 0 is a link too. With `columns`, the sheet is no matrix."""
    two_way = bool(_UNDIRECTED.search(sheet.preamble))
    if sheet.separator == " " and _has_two_way_arrows(sheet):
        sheet, two_way = Sheet(sheet.name, _TWO_WAY_ARROW.sub(" ", sheet.text)), True
    if sheet.separator == " " and ("->" in sheet.text or "→" in sheet.text):
        sheet = Sheet(sheet.name, _ARROW.sub(" ", sheet.text))
    matrix = None
    timed = any(is_trace_header(row.cells) for row in sheet.top[:PREAMBLE])
    if columns is None and not timed and len(sheet.top) <= sheet.width + PREAMBLE:
        matrix = read_matrix(sheet.name, _plain_rows(sheet), zeros)
    listing = matrix or read_edges(edge_table(sheet), columns)
    listing.two_way |= two_way
    first = listing.entries[0].line if listing.entries else None
    titles = [row.cells for row in sheet.top if first and row.line < first]
    if titles and len(titles[-1]) >= sheet.width and all(titles[-1][1:]):
        titles.pop()  # the header, whose units belong to single columns
    listing.time_unit = time_unit_in("\n".join(map(" ".join, (*sheet.comments, *titles))))
    return listing


def workbook_listing(sheet: Sheet, zeros: bool, columns: Columns | None) -> Listing:
    """As `sheet_listing`. A cell shown as 5% holds 0.05, and its format is not read."""
    listing = sheet_listing(sheet, zeros, columns)
    if names_percent(columns):
        return listing
    for column in (*listing.named, *listing.bare):
        if listing.units.get(column, unit_in(column)) != "%":
            continue
        cells = [entry.values[column] for entry in listing.entries if column in entry.values]
        if all(map(is_number, cells)) and 0 < max(pd.to_numeric(cells, "coerce"), default=0) <= 1:
            raise InputError(
                f"{sheet.name}: {column} is in %, but has no number above 1, as if its cells were "
                "formatted as percentages; save the sheet as CSV, which holds what they show"
            )
    return listing


def _has_two_way_arrows(sheet: Sheet) -> bool:
    """Whether the lines are like "a -- b". One-way arrows among them are refused."""
    joints = [row.cells[1] for row in sheet.top if len(row.cells) > 2]
    two_way = [joint for joint in joints if _TWO_WAY_ARROW.fullmatch(f" {joint} ")]
    if two_way and _ARROW.search(_TWO_WAY_ARROW.sub(" ", sheet.text)):
        raise InputError(
            f"{sheet.name} has both one-way and two-way edges; list each direction with ->"
        )
    return 0 < len(two_way) == len(joints)


def _plain_rows(sheet: Sheet) -> list[Row]:
    """The sheet's rows, with decimal points and no marks between thousands."""
    rows = sheet.rows()
    if not _MARKED_NUMBER.search("\n".join("\n".join(row.cells) for row in rows)):
        return rows
    cells = pd.DataFrame([row.cells for row in rows], [row.line for row in rows], dtype=object)
    mark = decimal_mark(sheet.name, cells, "write one of those")
    plain = pd.concat([respelled(sheet.name, cells[k], mark) for k in cells], axis=1).to_numpy()
    return [Row(row.line, plain[k, : len(row.cells)].tolist()) for k, row in enumerate(rows)]


def frame_listing(name: str, frame: Any, zeros: bool, columns: Columns | None) -> Listing:
    """As `sheet_listing`. The index counts only as a matrix's side, or where it has a name."""
    matrix = None
    timed = is_trace_header(list(map(str, frame.columns)))
    if columns is None and not timed and len(frame) in (frame.shape[1], frame.shape[1] - 1):
        matrix = read_matrix(name, _matrix_rows(frame), zeros)
    if matrix:
        return matrix
    if any(frame.index.names) or frame.index.nlevels > 1:
        frame = frame.reset_index(allow_duplicates=True)
    table = _as_text(from_frame(name, frame.drop(columns="Unnamed: 0", errors="ignore")))
    if frame.columns.dtype.kind == "i":
        table = replace(table, header=[""] * len(table.header))
    return read_edges(table, columns)


def _as_text(table: Table) -> Table:
    """The cells as a file would have them, so that one set of rules reads both."""
    cells = {k: _texts(column) for k, column in table.cells.items()}
    frame = pd.DataFrame(cells, table.cells.index, dtype=object)
    return replace(table, cells=frame.dropna(how="all"))


def _texts(column: Any) -> Any:
    codes, distinct = pd.factorize(column)
    if column.dtype.kind == "m":
        texts = [f"{time.value}ns" for time in distinct]
    elif column.dtype.kind == "b":
        texts = [str(int(truth)) for truth in distinct]
    else:
        texts = [str(cell).strip() for cell in distinct.to_numpy()]
    return pd.Series([text or None for text in (*texts, "")], dtype=object).to_numpy()[codes]


def _matrix_rows(frame: Any) -> list[Row]:
    top, side = list(map(str, frame.columns)), list(map(str, frame.index))
    cells = [[cell or "" for cell in _texts(column)] for _, column in frame.items()]
    if frame.index.dtype.kind != "i" or set(side) == set(top):
        top, cells = [str(frame.index.name or ""), *top], [side, *cells]
    return [Row(line, list(row)) for line, row in enumerate([top, *zip(*cells, strict=True)])]
