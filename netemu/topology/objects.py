"""Listings from Python objects: NetworkX graphs, arrays, sparse matrices and data frames."""

import math
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from netemu.errors import InputError
from netemu.topology.graph import check_size
from netemu.topology.listing import Entry, Listing
from netemu.topology.quantities import is_blank, parse_value, quantity_of

_BARE = ("weight", "value")  # attributes that do not say what their numbers mean
_COORDINATES = (("x", "y"), ("Longitude", "Latitude"), ("lon", "lat"))
MATRIX = "the matrix"  # the name of a matrix's one column of values


def from_networkx(name: str, graph: Any, labelled: bool = False) -> Listing:
    """With `labelled`, nodes are named by their labels where those tell them all apart."""
    check_size(name, len(graph), graph.number_of_edges())
    names = _names(name, graph, labelled)
    bare: dict[str, str] = {}
    entries = []
    for sender, receiver, data in graph.edges(data=True):
        values = {}
        for key, cell in (graph.graph.get("edge_default", {}) | data).items():
            if str(key).lower() in _BARE and not is_blank(cell):
                values[bare.setdefault(key, f"the attribute {key!r}")] = cell
            elif quantity_of(str(key)) and not is_blank(cell):
                values[key] = cell
        entries.append(Entry(names[sender], names[receiver], values))
    listing = Listing(entries, list(names.values()), list(bare.values()), not graph.is_directed())
    attributes = {names[node]: data for node, data in graph.nodes(data=True)}
    for node, data in attributes.items():
        point = _position(data)
        if point:
            listing.positions[node] = point
    _add_host_bandwidths(name, listing, attributes)
    return listing


def from_array(name: str, array: Any, zeros: bool) -> Listing:
    """A square matrix, dense or sparse. NaN and infinity are no link, nor is 0 unless `zeros`."""
    shape = array.shape
    if len(shape) != 2 or shape[0] != shape[1] or array.dtype.kind not in "biuf":
        raise InputError(
            f"{name} is not a square matrix of numbers (its shape is {shape}); "
            "for a list of edges, pass networkx.DiGraph(edges)"
        )
    if hasattr(array, "tocoo"):
        stored = array.tocsr().tocoo()
        cells = stored.data
    else:
        cells = np.asarray(array).ravel()
    links = np.isfinite(cells) & ((cells != 0) | zeros)
    check_size(name, shape[0], np.count_nonzero(links) - shape[0])
    if hasattr(array, "tocoo"):
        rows, columns = stored.row[links], stored.col[links]
    else:
        rows, columns = np.divmod(np.flatnonzero(links), shape[0])
    names = [str(node) for node in range(shape[0])]
    entries = [
        Entry(names[row], names[column], {MATRIX: cell})
        for row, column, cell in zip(
            rows.tolist(), columns.tolist(), cells[links].astype(float).tolist(), strict=True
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
    pairs = [data.get("pos"), *([data.get(x), data.get(y)] for x, y in _COORDINATES)]
    for pair in pairs:
        try:
            x, y = map(float, pair)  # type: ignore[arg-type]
        except (TypeError, ValueError):
            continue
        if math.isfinite(x) and math.isfinite(y):
            return x, y
    return None


def _add_host_bandwidths(name: str, listing: Listing, hosts: Mapping[str, Any]) -> None:
    """Shadow gives bandwidth by host: a link has its sender's up or its receiver's down rate."""
    up, down = (_host_rates(name, hosts, f"host_bandwidth_{way}") for way in ("up", "down"))
    if not up and not down:
        return
    if listing.two_way:
        listing.entries += [Entry(e.receiver, e.sender, dict(e.values)) for e in listing.entries]
    for entry in listing.entries:
        rate = min(up.get(entry.sender, math.inf), down.get(entry.receiver, math.inf))
        given = {heading.quantity for heading in map(quantity_of, entry.values) if heading}
        if rate < math.inf and "bandwidth" not in given:
            entry.values["bandwidth"] = f"{rate!r}bit/s"


def _host_rates(name: str, hosts: Mapping[str, Any], key: str) -> dict[str, float]:
    rates = {}
    for node, data in hosts.items():
        try:
            if key in data:
                rates[node] = parse_value("bandwidth", data[key], "bit/s")
        except ValueError as error:
            raise InputError(f"{name}, node {node!r}: {key} {error}") from None
    return rates
