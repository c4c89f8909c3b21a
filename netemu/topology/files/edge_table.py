"""Edge lists and edge tables: a sender, a receiver and the link's values on each line."""

import re
from collections import Counter
from dataclasses import replace
from typing import Any

from netemu import limits
from netemu.errors import InputError
from netemu.tables.numbers import decimal_mark, respelled
from netemu.tables.read import sheet_table
from netemu.tables.sheet import Sheet
from netemu.tables.table import Table
from netemu.topology.columns import Columns, stated_roles
from netemu.topology.files.ends import (
    ADJACENCY_ADVICE,
    Ends,
    could_be_adjacency,
    find_ends,
    has_row_names,
    headed_ends,
    named_columns,
    word,
)
from netemu.topology.files.neighbours import expand_lists, is_listed
from netemu.topology.listing import Entry, Listing
from netemu.topology.moving.headings import ROLES, is_timed, is_trace_header, is_traced
from netemu.topology.quantities import is_blank, is_quantity, quantity_of, unit_in

_NOT_VALUES = {"id", "key", "index", "label", "name", "unnamed0"}
_FLOAT = re.compile(r"\d+\.\d+|\d(?:\.\d+)?[eE]\+\d\d")
_COUNT = re.compile(r"[0-9]{1,18}")


def edge_table(sheet: Sheet) -> Table:
    """The sheet's table, as text. What the nodes are called helps to tell its header."""
    table = _headed_table(sheet)
    if table.cells.empty or not has_row_names(table):
        return table
    cells = table.cells.iloc[:, 1:]
    return replace(
        table, cells=cells.set_axis(range(cells.shape[1]), axis=1), header=table.header[:-1]
    )


def _headed_table(sheet: Sheet) -> Table:
    table = sheet_table(sheet, as_text=True, knows=_is_header)
    cells, header = table.cells, table.header
    if len(cells) < 2 or len(header) < 2 or _is_header(header):
        return table
    if any(header):
        nodes = {*cells[0].unique(), *cells[1].unique()}
        is_edge = set(header[:2]) <= nodes and not any(map(quantity_of, header))
        return sheet_table(sheet, as_text=True, header=False) if is_edge else table
    if _starts_with_numbering(cells):
        table = sheet_table(sheet, as_text=True, header=True)
        return replace(table, header=[""] * len(table.header))
    # Words that never recur would be an edge apart from all the others.
    first = cells.iloc[0].dropna().tolist()
    wordy = len(first) > 1 and not any(map(is_quantity, first))
    apart = wordy and len(cells) > 2 and not cells.iloc[1:].isin(first).any(axis=None)
    if apart and not is_listed(first[0], cells[1].iloc[1:].dropna().unique()):
        return sheet_table(sheet, as_text=True, header=True)
    return table


def _is_numbering(cells: list[str]) -> bool:
    """Whether these are the headings that pandas gives to columns with no names."""
    return len(cells) > 1 and cells == [str(k) for k in range(len(cells))]


def _starts_with_numbering(cells: Any) -> bool:
    """0, 1, 2 is no edge if it follows an index's empty heading, or neither end occurs again."""
    first = cells.iloc[0].fillna("").tolist()
    if not first[0]:
        return _is_numbering(first[1:])
    return _is_numbering(first) and not cells.iloc[1:, :2].isin(first[:2]).any(axis=None)


def _is_header(cells: list[str]) -> bool:
    return bool(headed_ends(cells)) or is_trace_header(cells)


def read_edges(table: Table, columns: Columns | None) -> Listing:
    """The edges in a table of text. `columns` is what the user says that its columns are."""
    name = table.name
    if not table.cells.empty:
        roles = stated_roles(name, table.header, columns)
        if is_timed(table.header, roles):
            return Listing([], timed=_without_repeated_headers(table))
        for role in roles.values():
            if role in ROLES or (is_traced(role) and not quantity_of(role)):
                raise InputError(f"topology.columns: only a table with a time can have {role!r}")
    if len(table.cells) > limits.EDGES + limits.AGENTS:
        raise InputError(
            f"{name} has more lines than the limit of {limits.EDGES:,} edges; use a smaller graph"
        )
    table, count = _without_counts(_without_repeated_headers(table))
    if table.cells.empty:
        return Listing([], ["0"] if count == 1 else [])
    roles = stated_roles(name, table.header, columns)
    ends = find_ends(table, roles)
    listing = Listing([], two_way=_all_undirected(table))
    if ends.assumed and len(table.header) > 2:
        listing.maybe_adjacency = could_be_adjacency(table)
        listing.assumed = ends.assumed + ADJACENCY_ADVICE * listing.maybe_adjacency
    values = _value_columns(table, ends, roles, listing)
    listing.entries = _entries(table, ends, values)
    listing.read_as = f"edges between the {named_columns(table, ends.sender, ends.receiver)}"
    expand_lists(name, listing)
    first = table.cells.iloc[0].tolist()
    if listing.entries[0].line == 1 and len(first) > 2 and _is_numbering(first):
        listing.notes.append(
            f"took line 1 ({', '.join(first)}) for an edge; remove it if it numbers the columns"
        )
    if count is not None:
        nodes = {node for entry in listing.entries for node in (entry.sender, entry.receiver)}
        if count != len(nodes):
            raise InputError(
                f"{name} starts by counting {count:,} nodes, but its edges join {len(nodes):,}; "
                "correct that line or remove it"
            )
        listing.notes.append(f"took the first line for a count of the {count:,} nodes")
    return listing


def _without_repeated_headers(table: Table) -> Table:
    """Files that were joined end to end have their header many times."""
    cells = table.cells
    if not any(table.header) or not cells[0].eq(table.header[0]).any():
        return table
    return replace(table, cells=cells[~cells.fillna("").eq(table.header).all(axis=1)])


def _without_counts(table: Table) -> tuple[Table, int | None]:
    """Drop the first lines if they count the nodes, or the nodes and the edges. Give the former."""
    if table.cells.empty or table.counts != "line":
        return table, None
    first, rest = table.cells.iloc[0].dropna().tolist(), table.cells.iloc[1:]
    if not all(map(_COUNT.fullmatch, first)):
        return table, None
    if len(first) == 1 and rest.iloc[:1].dropna(axis=1).values.tolist() == [[str(len(rest) - 1)]]:
        rest = rest.iloc[1:]
    elif len(first) > 1:
        if len(set(first[:-1])) > 1 or int(first[-1]) != len(rest):
            return table, None
        nodes = {*rest[0].dropna(), *rest[1].dropna()}
        narrower = len(first) < rest.notna().sum(axis=1).min()
        could_be_edge = set(first[:2]) <= nodes and first[0] != first[1] and not narrower
        if could_be_edge or int(first[0]) < len(nodes) or not nodes:
            return table, None
        if int(first[0]) > len(nodes) and not narrower:
            return table, None
    rest = rest.dropna(axis=1, how="all")
    header = [table.header[k] for k in rest]
    cells = rest.set_axis(range(len(header)), axis=1)
    return replace(table, cells=cells, header=header), int(first[0])


def _value_columns(
    table: Table, ends: Ends, roles: dict[int, str], listing: Listing
) -> dict[int, str]:
    """The columns that hold values, by their place. The `listing` is told which are bare."""
    columns = {}
    for k, heading in enumerate(table.header):
        title = f"column {heading!r}" if heading else f"column {k + 1}"
        if quantity_of(roles.get(k, heading)):
            columns[k] = roles.get(k, heading)
        elif k in roles or k in (ends.sender, ends.receiver) or word(heading) in _NOT_VALUES:
            continue
        elif any(map(is_quantity, table.cells[k].dropna().unique())):
            columns[k] = title
            listing.bare.append(title)
            listing.units[title] = unit_in(heading)
        elif not any(table.header) and table.cells[k].notna().any():
            cells = table.cells[k].dropna()
            raise InputError(
                f"{table.name}, {table.counts} {cells.index[0]}: {cells.iloc[0]!r} is no value for "
                "an edge; quote names that have spaces, say what each column is with "
                "topology.columns, or end the name of an adjacency list in .adjlist"
            )
    for heading, count in Counter(columns.values()).items():
        if count > 1:
            raise InputError(f"{table.name} has {count} columns called {heading!r}; keep one")
    listing.named = [column for column in columns.values() if column not in listing.bare]
    return columns


def _entries(table: Table, ends: Ends, columns: dict[int, str]) -> list[Entry]:
    cells = table.cells
    incomplete = cells[cells[ends.sender].isna() | cells[ends.receiver].isna()]
    if len(incomplete):
        shown = ", ".join(incomplete.iloc[0].dropna())[:60]
        raise InputError(
            f"{table.name}, {table.counts} {incomplete.index[0]}: {shown!r} is not a sender and a "
            "receiver, so a node has no name; complete the line, start it with # if it is a "
            "remark, or end the name of an adjacency list in .adjlist"
        )
    senders, receivers = whole_names(cells[ends.sender], cells[ends.receiver])
    lines = cells.index.tolist() if table.counts == "line" else [None] * len(cells)
    values: list[dict[str, object]] = [{} for _ in lines]
    mark = decimal_mark(table.name, cells[list(columns)], "write one of those")
    for k, column in columns.items():
        blanks = {cell for cell in cells[k].unique() if is_blank(cell)}
        written = respelled(table.name, cells[k], mark).tolist()
        for row, cell in zip(values, written, strict=True):
            if isinstance(cell, str) and cell not in blanks:
                row[column] = cell
    return list(map(Entry, senders, receivers, values, lines))


def whole_names(*columns: Any) -> list[list[str]]:
    """Programs that hold everything in floats write node 3 as 3.0."""
    floats = {node for column in columns for node in column.unique() if _FLOAT.fullmatch(node)}
    if not floats or not all(float(node).is_integer() for node in floats):
        return [column.tolist() for column in columns]
    whole = {node: str(int(float(node))) for node in floats}
    return [[whole.get(node, node) for node in column.tolist()] for column in columns]


def _all_undirected(table: Table) -> bool:
    """Gephi's tables have a column Type, of Directed or Undirected."""
    words = list(map(word, table.header))
    if "type" not in words:
        return False
    kinds = table.cells[words.index("type")].unique()
    undirected = {str(kind).lower() == "undirected" for kind in kinds}
    if len(undirected) > 1:
        raise InputError(
            f"{table.name} has both directed and undirected edges; list each direction on a line "
            "of its own, and remove the column Type"
        )
    return undirected == {True}
