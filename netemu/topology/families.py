"""The built-in graphs, by name. Each is sized up before it is built."""

import math
import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from netemu.errors import InputError
from netemu.topology import draws, shapes
from netemu.topology.graph import Graph, check_size
from netemu.topology.moving.history import History
from netemu.topology.moving.radios import random_waypoints
from netemu.topology.parts import strong_parts
from netemu.vectors import Vector
from netemu.weights import Map

FAMILIES = {  # how each is written, and what it is
    "paper-ring1": "20 nodes in a one-way ring, with the shortcut 0→10",
    "paper-ring2": "that ring with 2→10 and 10→15",
    "paper-ring3": "that ring with 2→10, 10→15 and 15→2",
    "paper-ring4": "that ring with 0→5, 5→10, 10→15 and 15→0",
    "ring:N": "a one-way ring",
    "cycle:N": "a two-way ring with the weights ½, ¼, ¼",
    "cycle:N+K": "that cycle with K random one-way edges added",
    "exponential:N": "node i sends to i+1, i+2, i+4 and so on",
    "complete:N": "everyone hears everyone",
    "star:N": "node 0 has a two-way link with every other node",
    "grid:RxC": "a two-way lattice; grid:N takes the squarest shape",
    "torus:RxC": "that lattice, wrapped round; also torus:N",
    "random:N:P": "each one-way edge with probability P (optional)",
    "geometric:N:R": "radios in a unit square, of range R (optional) to 1.5 R",
    "waypoint:N:R": "those radios, moving 1% of the side a millisecond to random waypoints",
    "skewed:N": "the extreme case of skewness, with κ = 2^(N−1)",
}

# What follows a family's name: a size, and for some an option. Each pattern has these two groups.
_SIZE = r"(\d{1,18})"
_OPTION = r"(?::((?:\d+\.?\d*|\.\d+)(?:e-?\d+)?))?"
_ARGUMENTS = {
    "cycle": rf"{_SIZE}(?:\+{_SIZE})?",
    "grid": rf"{_SIZE}(?:[x×]{_SIZE})?",
    "torus": rf"{_SIZE}(?:[x×]{_SIZE})?",
    "random": _SIZE + _OPTION,
    "geometric": _SIZE + _OPTION,
    "waypoint": _SIZE + _OPTION,
}
_KINDS = {usage.partition(":")[0] for usage in FAMILIES}
_MOST_SKEWED = 1000  # 2^(N−1) has to fit a float
# A random graph is drawn again until it is connected, but a hopeless one is given up in seconds.
_DRAWS = 100
_DRAWN_EDGES = 2_000_000  # in all draws together
_EDGES_A_NODE = 10  # what a node costs to draw and to search, counted in edges
_BOW = 1.6  # of a torus's rows and columns, so that links that wrap round do not hide behind others


class _Placed(NamedTuple):
    """A family's edges, and where its nodes are if it has a geometry."""

    edges: Map
    positions: Vector | None = None


def is_family(text: str) -> bool:
    """Whether this is a family's name, well formed or not, rather than a path."""
    return _spelt(text).partition(":")[0] in _KINDS


def build_family(text: str, seed: int) -> Graph | History:
    """The graph with a name such as "cycle:20". Random families follow the seed."""
    name = _spelt(text)
    if name.startswith("waypoint"):
        return _waypoint(name, seed)
    if name in shapes.PAPER_RINGS:
        edges, positions = shapes.paper_ring(name), None
    else:
        edges, positions = _sized(name, seed)
    return Graph(name, tuple(map(str, range(edges.size))), edges, positions=positions)


def _spelt(text: str) -> str:
    """The name as `FAMILIES` spells it: "Ring3" is "paper-ring3"."""
    name = text.lower().replace(" ", "")
    return f"paper-{name}" if f"paper-{name}" in shapes.PAPER_RINGS else name


def _arguments(name: str) -> tuple[str, int, str | None]:
    """The kind, the size and the option in the name of a family that takes a size."""
    kind, _, arguments = name.partition(":")
    match = re.fullmatch(_ARGUMENTS.get(kind, _SIZE + "()"), arguments)
    if kind in shapes.PAPER_RINGS:
        raise InputError(f"{kind} always has 20 nodes; write it with no size, or use ring:N")
    if not match or int(match[1]) == 0:
        usage = " or ".join(usage for usage in FAMILIES if usage.startswith(f"{kind}:"))
        raise InputError(f"{name!r} is not {usage}; give it at least one node, as in {kind}:20")
    n, option = int(match[1]), match[2]
    check_size(name, n)
    return kind, n, option


def _sized(name: str, seed: int) -> _Placed:
    """A family that takes a size."""
    kind, n, option = _arguments(name)
    if kind in ("grid", "torus"):
        return _lattice(name, n, option, wrap=kind == "torus")
    if kind == "random":
        return _random(name, n, option, seed)
    if kind == "geometric":
        return _geometric(name, n, option, seed)
    if option:
        return _Placed(_cycle_with_extras(name, n, int(option), seed))
    if kind == "complete":
        check_size(name, n, n * (n - 1))
    if kind == "skewed" and n > _MOST_SKEWED:
        raise InputError(f"{name} has a κ too large for a float; use at most skewed:{_MOST_SKEWED}")
    return _Placed(getattr(shapes, kind)(n))


def _lattice(name: str, n: int, option: str | None, wrap: bool) -> _Placed:
    """R by C nodes, or the squarest shape that has n."""
    if option:
        rows, columns = n, int(option)
    else:
        rows = max(d for d in range(1, math.isqrt(n) + 1) if n % d == 0)
        columns = n // rows
    if columns == 0:
        raise InputError(f"{name} has no nodes; give it at least one row and one column")
    check_size(name, rows * columns)
    row, column = np.divmod(np.arange(rows * columns, dtype=np.float64), columns)
    x, y = column - column.mean(), row.mean() - row
    if wrap:
        x, y = x + _BOW * (y / rows) ** 2, y + _BOW * (x / columns) ** 2
    return _Placed(shapes.lattice(rows, columns, wrap), np.column_stack([x, y]))


def _cycle_with_extras(name: str, n: int, extras: int, seed: int) -> Map:
    room = n * max(n - 3, 0)
    if extras > room:
        raise InputError(f"{name} asks for too many edges; cycle:{n} has room for {room:,} more")
    check_size(name, n, 2 * n + extras)
    return draws.cycle_with_extras(n, extras, _stream(seed))


def _random(name: str, n: int, option: str | None, seed: int) -> _Placed:
    # The default is twice the threshold at which an Erdős-Rényi graph becomes connected.
    probability = float(option) if option else 2 * math.log(n) / n
    if probability > 1:
        raise InputError(f"{name} needs a probability from 0 to 1, as in random:{n}:0.2")
    check_size(name, n, probability * n * (n - 1))
    rng = _stream(seed)
    return _until_connected(lambda: _Placed(draws.erdos_renyi(n, probability, rng)))


def _least_range(n: int, option: str | None) -> float:
    # A range of 2 spans the square. The default is past the threshold of connection, πR² = ln n/n.
    return min(float(option), 2) if option else math.sqrt(1.5 * math.log(n) / (math.pi * n))


def _waypoint(name: str, seed: int) -> History:
    _, n, option = _arguments(name)
    return random_waypoints(name, n, _least_range(n, option), _stream(seed))


def _geometric(name: str, n: int, option: str | None, seed: int) -> _Placed:
    radius = _least_range(n, option)
    typical = radius * (1 + draws.LONGEST_RANGE) / 2
    check_size(name, n, min(math.pi * typical**2, 1) * n * (n - 1))
    rng = _stream(seed)
    return _until_connected(lambda: _Placed(*draws.geometric(n, radius, rng)))


def _until_connected(draw: Callable[[], _Placed]) -> _Placed:
    """The first strongly connected draw, or the last one tried."""
    drawn = 0
    for _ in range(_DRAWS):
        edges, positions = draw()
        drawn += len(edges.mix) + _EDGES_A_NODE * edges.size
        parts = strong_parts(edges.size, edges.senders, edges.receivers)
        if len(parts) == 1 or drawn > _DRAWN_EDGES:
            break
    return _Placed(edges, positions)


def is_drawn(name: str) -> bool:
    """Whether a family's graph may fall into parts."""
    return name.startswith(("random:", "geometric:", "waypoint:"))


def _stream(seed: int) -> np.random.Generator:
    return np.random.default_rng([seed, *b"graph"])
