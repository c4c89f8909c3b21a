"""From a listing and the settings to a graph."""

from collections import Counter
from collections.abc import Mapping
from decimal import Decimal, InvalidOperation

import numpy as np

from netemu.errors import InputError
from netemu.network.model import LINK_SETTINGS
from netemu.topology.graph import Graph, check_size, make_map, some
from netemu.topology.listing import EdgeValue, Entry, Listing, unused_note
from netemu.topology.quantities import (
    Heading,
    check_unit,
    equals,
    is_number,
    parse_value,
    quantity_of,
)

_Values = dict[str, float]  # by quantity
_Edges = dict[tuple[str, str], _Values]  # by the names of the sender and the receiver
_COMPLEMENTS = {"loss": "delivery", "delivery": "loss"}


def assemble(
    name: str,
    listing: Listing,
    edge_value: EdgeValue | None,
    min_delivery: float | None,
    two_way: bool,
    chosen: bool = False,
) -> Graph:
    """The listing's graph, which may not be connected. The settings are those of [topology].

    With `chosen`, the user has picked the columns of values, so bare ones need no meaning.
    """
    notes = list(listing.notes)
    if chosen and listing.bare and not edge_value:
        notes.append(unused_note(some(listing.bare)))
    meaning = edge_value or ("ignore" if chosen else _plain_meaning(name, listing))
    if meaning != "ignore" and len(listing.bare) > 1:
        raise InputError(_ambiguous(name, listing))
    if meaning == "ignore" and listing.maybe_adjacency and not _only_marks(listing):
        raise InputError(f"{name}: ignoring {some(listing.bare)} may lose edges; {listing.assumed}")
    left_out: Counter[str] = Counter()
    edges = _distinct_edges(name, listing, meaning, edge_value == "ignore", left_out)
    if two_way or listing.two_way:
        edges = {(receiver, sender): values for (sender, receiver), values in edges.items()} | edges
    if min_delivery and not any("delivery" in values for values in edges.values()):
        raise InputError(
            f"{name} gives no link's loss or delivery; leave out topology.min_delivery, "
            "or set topology.edge_value=delivery if that is what its numbers are"
        )
    edges = {edge: v for edge, v in edges.items() if _is_kept(edge, v, min_delivery, left_out)}
    notes += [f"left out {count:,} {what}" for what, count in left_out.items()]
    notes += _blank_notes(listing, meaning, edges)
    if meaning != "ignore" and not listing.bare:
        notes.append("topology.edge_value has no effect: there are no bare numbers")
    if listing.assumed and listing.bare and (meaning == "ignore" or listing.maybe_adjacency):
        notes.append(listing.assumed)
    return _numbered(name, listing, edges, tuple(notes))


def _blank_notes(listing: Listing, meaning: EdgeValue, edges: _Edges) -> list[str]:
    """A note for each quantity that the file has a column for, but not on every link."""
    stated = [heading.quantity for heading in map(quantity_of, listing.named) if heading]
    if listing.bare and meaning != "ignore":
        stated.append(meaning)
    notes = []
    for quantity in dict.fromkeys("loss" if q == "delivery" else q for q in stated):
        blank = sum(quantity not in v and s != r for (s, r), v in edges.items())
        if blank:
            fallback = "1" if quantity == "mix" else f"the {quantity} of [links]"
            notes.append(f"{blank:,} link(s) have no {quantity} in the file, and take {fallback}")
    return notes


def _plain_meaning(name: str, listing: Listing) -> EdgeValue:
    """Bare numbers need no setting only where they just mark the edges."""
    if not _only_marks(listing):
        raise InputError(_ambiguous(name, listing))
    return "ignore"


def _only_marks(listing: Listing) -> bool:
    for entry in listing.entries:
        for column in listing.bare:
            cell = entry.values.get(column, 1)
            if not equals(cell, 1) and not (entry.is_loop and equals(cell, 0)):
                return False
    return not any(listing.units.values())


def _ambiguous(name: str, listing: Listing) -> str:
    advice = "set topology.edge_value to latency (ms), loss, delivery, mix or ignore"
    if len(listing.bare) > 1:
        advice = (
            "head each with latency, jitter, loss, delivery, bandwidth or mix, say what they are "
            "with topology.columns, or set topology.edge_value=ignore"
        )
    doubt = f"the numbers in {some(listing.bare)} could mean several things"
    if listing.assumed:
        return f"{name}: {doubt}; {listing.assumed}; if they are the ends, {advice}"
    return f"{name}: {doubt}; {advice}"


def _headings(name: str, listing: Listing, meaning: EdgeValue) -> dict[str, Heading]:
    """What each column holds, in the unit that its heading gives, or else the file's title."""
    named = {column for entry in listing.entries for column in entry.values} - set(listing.bare)
    headings = {column: heading for column in named if (heading := quantity_of(column))}
    for column in listing.bare if meaning != "ignore" else ():
        headings[column] = Heading(meaning, listing.units.get(column, ""))
        check_unit(f"{name}: {column}", *headings[column])
    for column, (quantity, unit) in headings.items():
        if quantity in ("latency", "jitter") and not unit:
            headings[column] = Heading(quantity, listing.time_unit)
    return headings


def _distinct_edges(
    name: str, listing: Listing, meaning: EdgeValue, ignoring: bool, left_out: Counter[str]
) -> _Edges:
    """Each edge's values. What is dropped is counted in `left_out`, by reason."""
    headings = _headings(name, listing, meaning)
    edges: _Edges = {}
    for entry in listing.entries:
        edge = entry.sender, entry.receiver
        if listing.matrix and meaning == "mix":
            edge = entry.receiver, entry.sender  # the matrix is A, in which a row receives
        values = _values(name, entry, headings, ignoring)
        if entry.is_loop and not values:
            if not listing.matrix and entry.values:
                left_out["self-loop(s), since an agent hears itself at once"] += 1
            continue
        if (
            listing.bare
            and meaning == "delivery"
            and "delivery" not in values
            and not entry.is_loop
        ):
            left_out["edge(s) with no delivery given"] += 1
        elif edge not in edges:
            edges[edge] = values
        elif edges[edge] != values:
            left_out["parallel edge(s) or samples with other values than the first"] += 1
        elif entry.line or not listing.two_way:
            left_out["repeat(s) of an edge"] += 1
    return edges


def _values(name: str, entry: Entry, headings: Mapping[str, Heading], ignoring: bool) -> _Values:
    """An entry's cells in netemu's units."""
    values: _Values = {}
    is_loop = entry.is_loop
    for column, cell in entry.values.items():
        heading = headings.get(column)
        if heading is None:
            continue
        quantity, unit = heading
        if is_loop and quantity != "mix":
            continue
        if ignoring and quantity == "bandwidth" and not unit and is_number(cell):
            continue
        if quantity in values or _COMPLEMENTS.get(quantity) in values:
            raise InputError(f"{name}, {entry.place}: {column} repeats another value; keep one")
        try:
            values[quantity] = parse_value(quantity, cell, unit)
        except ValueError as error:
            raise InputError(f"{name}, {entry.place}: {quantity} {error}") from None
    # Both are kept, so that each is compared and passed on as it was written.
    for given, other in _COMPLEMENTS.items():
        if given in values and other not in values:
            values[other] = float(1 - Decimal(repr(values[given])))
    return values


def _is_kept(
    edge: tuple[str, str], values: _Values, min_delivery: float | None, left_out: Counter[str]
) -> bool:
    """Whether the edge delivers enough to be a link. If not, it is counted in `left_out`."""
    sender, receiver = edge
    if sender == receiver:
        return True
    if values.get("loss") == 1 or values.get("mix") == 0:
        left_out["link(s) that carry nothing"] += 1
    elif "delivery" in values and values["delivery"] <= (min_delivery or 0):
        left_out["link(s) no better than topology.min_delivery"] += 1
    else:
        return True
    return False


def _numbered(name: str, listing: Listing, edges: _Edges, notes: tuple[str, ...]) -> Graph:
    """The graph, with its nodes numbered in the order of their names."""
    ends = (node for entry in listing.entries for node in (entry.sender, entry.receiver))
    names = sorted({*listing.nodes, *ends}, key=in_order)
    if not names:
        raise InputError(f"{name} has no nodes; list one edge a line, as in: 0 1")
    check_size(name, len(names), sum(sender != receiver for sender, receiver in edges))
    index = {node: i for i, node in enumerate(names)}
    pairs = [(index[sender], index[receiver]) for sender, receiver in edges]
    mix = [values.get("mix", 1.0) for values in edges.values()]
    links = {}
    for pair, values in zip(pairs, edges.values(), strict=True):
        settings = {key: value for key, value in values.items() if key in LINK_SETTINGS}
        if settings:
            links[pair] = settings
    positions = None
    if all(node in listing.positions for node in names):
        positions = np.array([listing.positions[node] for node in names])
    senders, receivers = np.array(pairs, np.int64).reshape(-1, 2).T
    edge_map = make_map(len(names), senders, receivers, mix)
    return Graph(
        name,
        tuple(names),
        edge_map,
        links,
        positions,
        notes,
        uplinks={index[node]: rate for node, rate in listing.uplinks.items()},
        downlinks={index[node]: rate for node, rate in listing.downlinks.items()},
    )


def in_order(name: str) -> tuple[bool, Decimal, str]:
    """A key that sorts numbers by value, and before all other names."""
    try:
        if is_number(name):
            return False, Decimal(name), name
    except InvalidOperation:
        pass
    return True, Decimal(0), name
