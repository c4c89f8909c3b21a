"""METIS files: a line "n m [format [weights]]", and then line i has the neighbours of node i.

Nodes count from 1, and each of the m edges is listed at both of its ends.
"""

import re

from netemu.errors import InputError
from netemu.topology.graph import check_size
from netemu.topology.listing import Entry, Listing

_SUFFIXES = (".graph", ".metis")
_HEAD = re.compile(
    r"(?:%.*\n|[ \t]*\n)*[ \t]*(?P<nodes>[1-9]\d{0,9})[ \t]+(?P<edges>\d{1,12})"
    r"(?:[ \t]+(?P<format>[01]{1,3})(?:[ \t]+(?P<weights>\d{1,3}))?)?[ \t]*\n"
)
_WEIGHT = "the edges' weights"


def read_metis(name: str, suffix: str, text: str) -> Listing | None:
    """The listing, or None if the text is better taken for a list of edges."""
    head = _HEAD.match(text)
    if not head:
        return None
    nodes, edges = int(head["nodes"]), int(head["edges"])
    body, named = text[head.end() :].rstrip(), suffix in _SUFFIXES
    if not named and body.count("\n") - body.count("%") + 1 != nodes:
        return None
    rows = [line.split() for line in body.split("\n") if not line.startswith("%")]
    even = len({len(row) for row in rows if row}) == 1
    if not named and even and len(rows) == edges:
        return None  # as likely a list of edges below their count
    try:
        return _listing(name, head, rows)
    except InputError:
        raise
    except ValueError as error:
        could_be_edges = even and (len(rows) == edges or len(rows) != nodes)
        if not named or could_be_edges:
            return None
        raise InputError(
            f"{name} cannot be read as METIS: {error}; if it is a list of edges, end its name "
            "in .txt"
        ) from None


def _listing(name: str, head: re.Match[str], rows: list[list[str]]) -> Listing:
    nodes, edges = int(head["nodes"]), int(head["edges"])
    sized, node_weighted, edge_weighted = map(int, (head["format"] or "").zfill(3))
    skipped = sized + node_weighted * int(head["weights"] or 1)
    entries = []
    for node, row in enumerate(rows, 1):
        cells = row[skipped:]
        if not edge_weighted:
            entries += [Entry(str(node), neighbour, {}) for neighbour in cells]
            continue
        if len(cells) % 2:
            raise ValueError(f"a neighbour of node {node} has no weight")
        weighted = zip(cells[::2], cells[1::2], strict=True)
        entries += [Entry(str(node), to, {_WEIGHT: weight}) for to, weight in weighted]
    if len(rows) > nodes or len(entries) != 2 * edges:
        raise ValueError(
            f"it counts {nodes:,} nodes and {edges:,} edges, but has {len(rows):,} lines with "
            f"{len(entries):,} neighbours"
        )
    pairs = {(entry.sender, entry.receiver) for entry in entries}
    for entry in entries:
        if entry.is_loop or (entry.receiver, entry.sender) not in pairs:
            raise ValueError(f"the {entry.place} is not listed at two ends")
    check_size(name, nodes, len(entries))
    names = [str(node) for node in range(1, nodes + 1)]
    listing = Listing(entries, names, [_WEIGHT] * edge_weighted, read_as="METIS")
    if skipped:
        listing.notes.append("did not use the nodes' sizes and weights")
    return listing
