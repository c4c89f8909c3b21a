"""Listings from Python objects: NetworkX graphs, arrays, sparse matrices and data frames."""

import math
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from netemu.errors import InputError
from netemu.topology.columns import SOURCE, TARGET, Columns, stated_roles
from netemu.topology.graph import check_size, some
from netemu.topology.listing import Entry, Listing, unused_note
from netemu.topology.quantities import is_blank, is_quantity, parse_value, quantity_of

_BARE = ("weight", "value")  # attributes that do not say what their numbers mean
_NAMES = ("id", "key", "label", "name", "source", "target", "networkx_key")
_COORDINATES = (("x", "y"), ("Longitude", "Latitude"), ("lon", "lat"))
MATRIX = "the matrix"  # the name of a matrix's one column of values


def from_networkx(
    name: str, graph: Any, labelled: bool = False, columns: Columns | None = None
) -> Listing:
    """With `labelled`, nodes are named by their labels where those tell them all apart.

    `columns` gives attributes of the edges their roles.
    """
    check_size(name, len(graph), graph.number_of_edges())
    names = _names(name, graph, labelled)
    listing = Listing([], list(names.values()), two_way=not graph.is_directed())
    defaults = graph.graph.get("edge_default", {})
    edges = [(s, r, defaults | data if defaults else data) for s, r, data in graph.edges(data=True)]
    titles = _value_attributes(name, [data for _, _, data in edges], columns, listing)
    for sender, receiver, data in edges:
        values = {titles[k]: cell for k, cell in data.items() if k in titles and not is_blank(cell)}
        listing.entries.append(Entry(names[sender], names[receiver], values))
    attributes = {names[node]: data for node, data in graph.nodes(data=True)}
    for node, data in attributes.items():
        point = _position(data)
        if point:
            listing.positions[node] = point
    if len(set(listing.positions.values())) == 1 < len(names):
        listing.positions.clear()  # Pajek puts nodes that have no place at the origin
    listing.uplinks = _host_rates(name, attributes, "host_bandwidth_up")
    listing.downlinks = _host_rates(name, attributes, "host_bandwidth_down")
    return listing


def _value_attributes(
    name: str, edges: list[dict[Any, Any]], columns: Columns | None, listing: Listing
) -> dict[Any, str]:
    """The column that each attribute with values stands for. Other numbers get a note."""
    keys = list(dict.fromkeys(key for data in edges for key in data))
    if columns is not None and (
        not isinstance(columns, Mapping) or {SOURCE, TARGET} & set(columns.values())
    ):
        raise InputError(
            f"{name} states its edges' ends, and has attributes rather than columns; "
            'give topology.columns by name, as in {distance = "latency"}'
        )
    roles = stated_roles(name, list(map(str, keys)), columns)
    titles, unused = {}, []
    for k, key in enumerate(keys):
        role = roles.get(k, str(key))
        cells = (data[key] for data in edges if key in data and not is_blank(data[key]))
        if quantity_of(role):
            titles[key] = role
            listing.named.append(role)
        elif role.lower() in _BARE and any(True for _ in cells):
            titles[key] = f"the attribute {key!r}"
            listing.bare.append(titles[key])
        elif k not in roles and role.lower() not in _NAMES and any(map(is_quantity, cells)):
            unused.append(role)
    if len(set(listing.named)) < len(listing.named):
        raise InputError(f"{name} has two attributes for one value; ignore one in topology.columns")
    if unused:
        listing.notes.append(unused_note(f"the attribute(s) {some(unused)}"))
    return titles


def from_array(name: str, array: Any, zeros: bool, columns: Columns | None = None) -> Listing:
    """A square matrix, dense or sparse. NaN and infinity are no link, nor is 0 unless `zeros`."""
    shape = array.shape
    if columns is not None:
        import pandas as pd

        from netemu.topology.files.tables import frame_listing

        if len(shape) != 2 or hasattr(array, "tocoo"):
            raise InputError(f"{name} is not a table of edges; leave out topology.columns")
        return frame_listing(name, pd.DataFrame(array), zeros, columns)
    if len(shape) != 2 or shape[0] != shape[1] or array.dtype.kind not in "biuf":
        raise InputError(
            f"{name} is not a square matrix of numbers (its shape is {shape}); "
            "for a list of edges, set topology.columns, or pass networkx.DiGraph(edges)"
        )
    if hasattr(array, "tocoo"):
        stored = array.tocsr().tocoo()
        cells = stored.data
    else:
        cells = np.asarray(array).ravel()
    links = np.isfinite(cells) & ((cells != 0) | zeros)
    check_size(name, shape[0], np.count_nonzero(links) - shape[0])
    if hasattr(array, "tocoo"):
        senders, receivers = stored.row[links], stored.col[links]
    else:
        senders, receivers = np.divmod(np.flatnonzero(links), shape[0])
    names = [str(node) for node in range(shape[0])]
    entries = [
        Entry(names[row], names[column], {MATRIX: cell})
        for row, column, cell in zip(
            senders.tolist(), receivers.tolist(), cells[links].astype(float).tolist(), strict=True
        )
    ]
    return matrix_listing(names, entries)


def matrix_listing(names: list[str], entries: list[Entry]) -> Listing:
    """A matrix's diagonal is zero where it is not given."""
    diagonal = {entry.sender for entry in entries if entry.is_loop}
    zeros = [Entry(node, node, {MATRIX: 0}) for node in names if node not in diagonal]
    return Listing(entries + zeros, names, [MATRIX], matrix=True)


def _names(name: str, graph: Any, labelled: bool) -> dict[object, str]:
    """A distinct text for each node."""
    for key in ("label", "name") if labelled else ():
        labels = {node: str(data.get(key, "")) for node, data in graph.nodes(data=True)}
        if all(labels.values()) and len(set(labels.values())) == len(labels):
            return labels
    names = {node: str(node) for node in graph}
    for text, count in Counter(names.values()).most_common(1):
        if count > 1:
            raise InputError(f"{name} has {count} nodes that read {text!r}; name them apart")
    return names


def _position(data: Mapping[str, Any]) -> tuple[float, float] | None:
    """A node's place, from the first pair of its attributes that gives one."""
    pairs = [data["pos"]] if "pos" in data else []
    pairs += [(data[x], data[y]) for x, y in _COORDINATES if x in data and y in data]
    for pair in pairs:
        try:
            x, y = map(float, pair)
        except (TypeError, ValueError):
            continue
        if math.isfinite(x) and math.isfinite(y):
            return x, y
    return None


def _host_rates(name: str, hosts: Mapping[str, Any], key: str) -> dict[str, float]:
    """Shadow's, which all of a host's links share."""
    rates = {}
    for node, data in hosts.items():
        try:
            if key in data:
                rates[node] = parse_value("bandwidth", data[key], "bit/s")
        except ValueError as error:
            raise InputError(f"{name}, node {node!r}: {key} {error}") from None
    return rates
