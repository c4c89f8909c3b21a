"""Nodes with their lists of neighbours. A list is never taken for a name, nor half of a name."""

import csv
import re
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise

from netemu.errors import InputError
from netemu.topology.listing import Entry, Listing

_NO_SPACE = "\t;|,"
_MARKS = _NO_SPACE + " "
_COLON = re.compile(r"^([^:\t;|]+):(?:\s+|$)")
_TUPLE = re.compile(r'(?<!")\(-?\d+(?:,-?\d+)+\)')  # a lattice's node, whose commas part nothing
_SAMPLE_LINES = 1000  # enough to tell the mark between names


def adjacency_rows(lines: list[str], complete: bool) -> list[list[str]]:
    """Each line's node, and then its neighbours. If `complete`, every node has just one line."""
    lines = [_TUPLE.sub(r'"\g<0>"', line) for line in lines]
    mark = _mark(lines[:_SAMPLE_LINES])
    rows = [row for line in lines if (row := _names(line, mark))]
    if mark == " ":
        _refuse_split_names(rows, complete)
    nodes = {row[0] for row in rows}
    return [
        [node, *(name for cell in cells for name in _listed(cell, nodes) or [cell])]
        for node, *cells in rows
    ]


def _mark(lines: list[str]) -> str:
    """The mark under which most neighbours have a line of their own. Spaces lose a tie."""

    def fit(mark: str) -> tuple[float, int]:
        rows = [row for line in lines if (row := _names(line, mark))]
        nodes = {row[0] for row in rows}
        neighbours = [name for _, *names in rows for name in names]
        known = sum(name in nodes or bool(_listed(name, nodes)) for name in neighbours)
        return known / max(len(neighbours), 1), bool(neighbours)

    text = "".join(lines)
    return max((mark for mark in _MARKS if mark in text or mark == " "), key=fit)


def _names(line: str, mark: str) -> list[str]:
    colon = _COLON.match(line)
    node, rest = ([colon[1]], line[colon.end() :]) if colon else ([], line)
    if mark == " ":
        rest = " ".join(rest.split())
    cells = next(csv.reader([rest], delimiter=mark, skipinitialspace=True))
    return [cell.strip() for cell in (*node, *cells) if cell.strip()]


def _refuse_split_names(rows: list[list[str]], complete: bool) -> None:
    """Spaces cannot part both the names and their words."""
    lines = Counter(row[0] for row in rows)
    worded = [row for row in rows if len(row) > 1 and not row[0].isdecimal()]
    if not worded:
        return
    uses = Counter(word for row in rows for word in row)
    pairs = Counter(pair for row in rows for pair in pairwise(row))
    for first, second, *rest in worded:
        lineless = second not in lines
        inseparable = lineless and 1 < uses[first] == pairs[first, second] == uses[second]
        shared = lines[first] > 1 and (complete or first in rest)
        if inseparable or shared or (complete and lineless):
            raise ValueError(
                f"names such as '{first} {second}' seem to have spaces, which also part the "
                "names; part them with commas or tabs, as write_adjlist(delimiter=',') does"
            )


def _split(cell: str, mark: str) -> list[str]:
    return [name.strip(" '\"") for name in cell.strip("[]{}() ").split(mark) if name.strip()]


def _listed(cell: str, nodes: set[str]) -> list[str]:
    """The names in a cell such as "a, b" or "[1, 2]", if it is no node and most of them are."""
    if cell in nodes:
        return []
    for mark in _MARKS:
        names = _split(cell, mark)
        if 2 * sum(name in nodes for name in names) > len(names):
            return names
    return []


def _loosely_listed(cell: str, nodes: set[str]) -> list[str]:
    """Where each edge is listed once, a list may have just one node that occurs elsewhere."""
    names = max((_split(cell, mark) for mark in _NO_SPACE), key=len)
    return names if len(names) > 1 and not nodes.isdisjoint(names) else []


def is_listed(node: str, cells: Iterable[str]) -> bool:
    """Whether one of these cells is a list that has the node, which is then no heading."""
    return any(node in _split(cell, mark) for cell in cells if node in cell for mark in _NO_SPACE)


def expand_lists(name: str, listing: Listing) -> None:
    """Give a table whose receivers are lists an entry for each receiver."""
    entries = listing.entries
    senders = {entry.sender for entry in entries}
    if 2 * sum(": " in sender for sender in senders) > len(entries):
        heads = {sender.partition(": ")[0] for sender in senders}
        if any(entry.receiver in heads for entry in entries):
            raise InputError(
                f"{name} seems to have a node, a colon and its neighbours on each line; end the "
                "file's name in .adjlist"
            )
    receivers = {entry.receiver for entry in entries}
    for cell in sorted(senders - receivers):
        if len(_listed(cell, receivers)) > 1:
            raise InputError(
                f"{name}: the sender {cell[:40]!r} is a list of nodes; make the column of lists "
                "the target, as in topology.columns=target,source"
            )
    cells = receivers - senders
    lists = {cell: names for cell in cells if (names := _listed(cell, senders))}
    if len(senders) == len(entries):
        nodes = senders | cells
        lists = {cell: names for cell in cells if (names := _loosely_listed(cell, nodes))} | lists
    # A name such as "(a)" may be a node that never sends; lists are one a sender.
    if not lists or (len(senders) < len(entries) and all(len(n) == 1 for n in lists.values())):
        return
    example = next(entry for entry in entries if entry.receiver in lists)
    if any(entry.values for entry in entries):
        raise InputError(
            f"{name}, {example.place}: the receiver is a list of nodes, beside values; give each "
            "edge a line of its own, or ignore the values with topology.columns"
        )
    # The other cells list nodes that never send, and are parted as these are.
    marks = [m for m in _MARKS if any(_split(c, m) == names for c, names in lists.items())]
    for cell in cells - lists.keys():
        lists[cell] = max((_split(cell, mark) for mark in marks), key=len)
    listing.entries = [
        Entry(entry.sender, receiver, {}, entry.line)
        for entry in entries
        for receiver in lists.get(entry.receiver, [entry.receiver])
    ]
    listing.notes.append(f"took cells such as {example.receiver[:40]!r} for lists of receivers")
