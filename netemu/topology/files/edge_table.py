"""Edge lists and edge tables: a sender, a receiver and the link's values on each line."""

import re
from collections import Counter

from netemu.errors import InputError
from netemu.topology.files.rows import TextRow
from netemu.topology.listing import Entry, Listing
from netemu.topology.quantities import is_blank, is_number, is_quantity, quantity_of

_SUFFIX = "(?:node|host|agent)?(?:id|name)?"
_SENDER = re.compile(f"(?:source|src|sender|from|origin|tail|tx|transmitter){_SUFFIX}|node[1a]")
_RECEIVER = re.compile(
    f"(?:target|dst|dest|destination|receiver|recipient|to|head|rx){_SUFFIX}|node[2b]"
)
_NOT_VALUES = {"", "id", "key", "index", "label", "name", "unnamed0"}
_FLOAT = re.compile(r"\d+\.\d+|\d(?:\.\d+)?[eE]\+\d\d")
PREAMBLE = 20  # lines that may come before a header


def end_columns(header: list[str]) -> tuple[int, int] | None:
    """Where the senders and the receivers are, if these cells say so."""
    words = [_word(cell) for cell in header]
    senders = [i for i, word in enumerate(words) if _SENDER.fullmatch(word)]
    receivers = [i for i, word in enumerate(words) if _RECEIVER.fullmatch(word)]
    return (senders[0], receivers[0]) if senders and receivers else None


def read_edge_table(name: str, rows: list[TextRow], comments: list[TextRow]) -> Listing:
    """The edges in these rows. The last `comments` above them may hold their header."""
    count = None
    if rows and len(rows[0].cells) == 1 and re.fullmatch(r"[0-9]{1,18}", rows[0].cells[0]):
        count, rows = int(rows[0].cells[0]), rows[1:]
    header, body = _header(rows, comments)
    body = [row for row in body if row.cells != header]
    ends = end_columns(header) or (0, 1)
    if any(quantity_of(heading) for i, heading in enumerate(header) if i in ends):
        raise InputError(f"{name} needs a column headed sender and one headed receiver")
    columns = _columns(name, header, body, ends)
    entries = _whole_names([_entry(name, row, ends, columns) for row in body])
    bare = [column for column in columns.values() if not quantity_of(column)]
    nodes = {node for entry in entries for node in (entry.sender, entry.receiver)}
    if count == 1 and not nodes:
        return Listing([], ["0"])
    if count is not None and count != len(nodes):
        raise InputError(
            f"{name} starts by counting {count:,} nodes, but its edges join {len(nodes):,}; "
            "correct that line or remove it"
        )
    return Listing(entries, bare=bare, two_way=_all_undirected(name, header, body))


def _word(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell.lower())


def _header(rows: list[TextRow], comments: list[TextRow]) -> tuple[list[str], list[TextRow]]:
    """The columns' names, which may be missing or in a comment, and the rows of edges."""
    for i, row in enumerate(rows[:PREAMBLE]):
        titled = not any(len(r.cells) > 1 and is_number(r.cells[0]) for r in rows[:i])
        if end_columns(row.cells) and titled:
            return row.cells, rows[i + 1 :]
    width = max((len(row.cells) for row in rows), default=0)
    for row in reversed(comments):
        if end_columns(row.cells) and len(row.cells) == width:
            return row.cells, rows
    # Words above numbers are a header, whatever they say.
    start = next((i for i, row in enumerate(rows) if any(map(is_number, row.cells[:2]))), 0)
    if 0 < start <= PREAMBLE and all(is_number(c) for row in rows[start:] for c in row.cells[:2]):
        return rows[start - 1].cells if len(rows[start - 1].cells) > 1 else [], rows[start:]
    if len(rows) > 1 and any(
        not is_quantity(above) and not is_blank(above) and is_quantity(below)
        for above, below in zip(rows[0].cells[2:], rows[1].cells[2:], strict=False)
    ):
        return rows[0].cells, rows[1:]
    return [], rows


def _columns(
    name: str, header: list[str], body: list[TextRow], ends: tuple[int, int]
) -> dict[int, str]:
    """The columns that hold values, by their place. Columns of text are remarks."""
    columns = {}
    for i in range(max((len(row.cells) for row in body), default=0)):
        heading = header[i] if i < len(header) else None
        if i in ends or (heading is not None and _word(heading) in _NOT_VALUES):
            continue
        if heading and quantity_of(heading):
            columns[i] = heading
        elif any(is_quantity(row.cells[i]) for row in body if i < len(row.cells)):
            columns[i] = f"column {heading!r}" if heading else f"column {i + 1}"
        elif not header and (row := next((r for r in body if any(r.cells[i : i + 1])), None)):
            raise InputError(
                f"{name}, line {row.line}: {row.cells[i]!r} is no value for an edge; write a "
                "sender, a receiver and at most a number, and quote names that have spaces"
            )
    for heading, count in Counter(columns.values()).items():
        if count > 1:
            raise InputError(f"{name} has {count} columns called {heading!r}; keep one")
    return columns


def _entry(name: str, row: TextRow, ends: tuple[int, int], columns: dict[int, str]) -> Entry:
    """One row's edge. `ends` are the places of its sender and its receiver."""
    cells = row.cells
    if len(cells) <= max(ends) or not (cells[ends[0]] and cells[ends[1]]):
        raise InputError(
            f"{name}, line {row.line}: {', '.join(cells)[:60]!r} is not a sender and a receiver; "
            "complete the line, or start it with # if it is a remark"
        )
    values: dict[str, object] = {
        column: cells[i]
        for i, column in columns.items()
        if i < len(cells) and not is_blank(cells[i])
    }
    return Entry(cells[ends[0]], cells[ends[1]], values, row.line)


def _whole_names(entries: list[Entry]) -> list[Entry]:
    """Programs that hold everything in floats write node 3 as 3.0."""
    names = {node for entry in entries for node in (entry.sender, entry.receiver)}
    floats = [node for node in names if _FLOAT.fullmatch(node)]
    if not floats or not all(float(node).is_integer() for node in floats):
        return entries
    whole = {node: node for node in names} | {node: str(int(float(node))) for node in floats}
    return [e._replace(sender=whole[e.sender], receiver=whole[e.receiver]) for e in entries]


def _all_undirected(name: str, header: list[str], body: list[TextRow]) -> bool:
    """Gephi's tables have a column Type, of Directed or Undirected."""
    words = [_word(cell) for cell in header]
    if "type" not in words:
        return False
    i = words.index("type")
    undirected = {"".join(row.cells[i : i + 1]).lower() == "undirected" for row in body}
    if len(undirected) > 1:
        raise InputError(
            f"{name} has both directed and undirected edges; list each direction on a line of "
            "its own, and remove the column Type"
        )
    return undirected == {True}
