"""Which columns of a table are an edge's two ends.

Headings or `topology.columns` settle it. Otherwise the first two columns are taken, unless two
others fit better, and every later message says that they were.
"""

import re
from itertools import pairwise
from typing import Any, NamedTuple

from netemu.errors import InputError
from netemu.tables.table import Table
from netemu.topology.columns import IGNORE, SOURCE, TARGET, TIME
from netemu.topology.quantities import is_quantity, quantity_of

_SUFFIX = "(?:node|host|agent)?(?:id|name)?"
_SENDER = re.compile(f"(?:source|src|sender|from|origin|tail|tx|transmitter){_SUFFIX}|node[1a]")
_RECEIVER = re.compile(
    f"(?:target|dst|dest|destination|receiver|recipient|to|head|rx){_SUFFIX}|node[2b]"
)
_SHARED_NAMES = 0.5  # of all their names, that two columns must share to look like the ends
ADJACENCY_ADVICE = "; if each line is a node and its neighbours, end the file's name in .adjlist"


class Ends(NamedTuple):
    """The places of the senders and of the receivers. `assumed` says so if nothing named them."""

    sender: int
    receiver: int
    assumed: str = ""


def word(heading: str) -> str:
    """A heading's letters and digits, in lower case."""
    return re.sub(r"[\W_]", "", heading.lower())


def headed_ends(header: list[str]) -> Ends | None:
    """The ends, if these headings name both."""
    sender, receiver = _headed(header, _SENDER), _headed(header, _RECEIVER)
    return None if sender is None or receiver is None else Ends(sender, receiver)


def find_ends(table: Table, roles: dict[int, str]) -> Ends:
    """The ends of a table, in which the user has given some columns their `roles`."""
    places = {role: k for k, role in roles.items()}
    free = ["" if k in roles else heading for k, heading in enumerate(table.header)]
    sender = places.get(SOURCE, _headed(free, _SENDER))
    receiver = places.get(TARGET, _headed(free, _RECEIVER))
    if sender is not None and receiver is not None:
        return Ends(sender, receiver)
    others = [k for k, heading in enumerate(free) if k not in roles and not quantity_of(heading)]
    if SOURCE in places or TARGET in places or len(others) < len((SOURCE, TARGET)):
        raise InputError(
            f"{table.name} needs a column headed sender and one headed receiver; head them so, "
            "or give a source and a target in topology.columns"
        )
    sender, receiver = others[:2]
    if len(others) > 2:
        _refuse_better_ends(table, others)
    assumed = f"{named_columns(table, sender, receiver)} were taken for the sender and the receiver"
    return Ends(sender, receiver, f"{assumed}, which topology.columns can change")


def has_row_names(table: Table) -> bool:
    """Whether the header is one short since R wrote nothing above the first column.

    It could as well lack the last column's heading, so the ends that fit better decide.
    """
    *headings, last = table.header
    cells = table.cells
    if last or len(headings) < 2 or not all(headings):
        return False
    if not cells[0].is_unique or cells[len(headings)].isna().all():
        return False
    sender, receiver, _ = headed_ends(headings) or Ends(0, 1)
    as_headed, shifted = _shared(cells, sender, receiver), _shared(cells, sender + 1, receiver + 1)
    if shifted == as_headed > 0:
        raise InputError(
            f"{table.name} has {len(headings)} headings for {len(table.header)} columns; head each "
            "column, and one of row names with id"
        )
    return shifted > as_headed


def could_be_adjacency(table: Table) -> bool:
    """Whether each row starts with another node, and all further cells are nodes too."""
    cells = table.cells
    if any(table.header) or not cells[0].is_unique or _is_keyword(cells, 1):
        return False
    nodes = {str(node).removesuffix(":") for k in (0, 1) for node in cells[k].unique()}
    return all(set(cells[k].dropna().unique()) <= nodes for k in cells.columns[2:])


def _is_keyword(cells: Any, place: int) -> bool:
    """Whether a column repeats one word that starts no row, as in "a pp b"."""
    first = cells[place].iloc[0]
    return not is_quantity(first) and cells[place].eq(first).all() and not cells[0].eq(first).any()


def _headed(header: list[str], pattern: re.Pattern[str]) -> int | None:
    return next((k for k, heading in enumerate(header) if pattern.fullmatch(word(heading))), None)


def named_columns(table: Table, *places: int) -> str:
    """These columns by their headings or numbers, for a message."""
    names = [repr(table.header[k]) if table.header[k] else str(k + 1) for k in places]
    return f"columns {' and '.join(names)}"


def _refuse_better_ends(table: Table, places: list[int]) -> None:
    """Times, indexes and keywords share few names with the next column, and ends share most."""
    named = [k for k in places if not _is_keyword(table.cells, k)]
    pairs = (*pairwise(places), *pairwise(named))
    fits = {pair: _shared(table.cells, *pair) for pair in dict.fromkeys(pairs)}
    first = next(iter(fits))
    best = max(fits, key=fits.__getitem__)
    if best != first and fits[best] >= _SHARED_NAMES:
        sender, receiver = best
        roles = [IGNORE] * sender + [SOURCE] + [IGNORE] * (receiver - sender - 1) + [TARGET]
        contacts = ""
        if best[0] == 1 and len(places) == len((TIME, SOURCE, TARGET)):
            contacts = f"; for a list of contacts, t i j, write {TIME},{SOURCE},{TARGET}"
        raise InputError(
            f"{table.name}: {named_columns(table, *first)} would be taken for the ends, but "
            f"{named_columns(table, *best)} look more like them; say which are with "
            f"topology.columns, as in topology.columns={','.join(roles)}{contacts}"
            + ADJACENCY_ADVICE
            * could_be_adjacency(table)
        )


def _shared(cells: Any, left: int, right: int) -> float:
    """The Jaccard index of two columns' names, or 0 if most rows would be self-loops."""
    if 2 * (cells[left] == cells[right]).sum() > len(cells):
        return 0
    senders, receivers = (set(cells[k].dropna().unique()) for k in (left, right))
    return len(senders & receivers) / max(len(senders | receivers), 1)
