"""Random cases for the chaos search: a small graph, its links, and faults that all end."""

import math
from collections.abc import Mapping
from random import Random
from typing import Any

from netemu.agent import Protocol
from netemu.plan.protocol import find_protocol
from netemu.prepare import make_plan
from netemu.testing.runs import small_scenario
from netemu.topology import Graph
from netemu.units import MICROSECOND, format_duration

Case = dict[str, Any]  # settings by dotted key

STORM = 300  # iterations, within which every fault begins and ends
_SIZES = (3, 4, 5, 6)
_TWO_WAY = ("cycle:{}", "star:{}", "complete:{}", "grid:{}")
_ONE_WAY = ("ring:{}", "exponential:{}", "random:{}:0.4", "random:{}:0.6")
_KINDS = ("crash", "crash", "pause", "slow", "partition", "cut", "degrade")
_MOST_FAULTS = 5
_DEGRADED: tuple[Case, ...] = ({"loss": 0.6}, {"loss": 0.8}, {"latency": "60ms"})
_LINKS: dict[str, tuple[Any, ...]] = {
    "loss": (0.05, 0.2, 0.4),
    "burst": (2, 4),
    "latency": ("200us", "3ms", "40ms"),
    "jitter": ("100us", "2ms"),
    "distribution": ("normal", "exponential", "pareto"),
    "duplicate": (0.1, 0.5),
    "corrupt": (0.02, 0.1),
}


def draw_case(seed: int, settings: Mapping[str, Any]) -> Case:
    """The case with this seed. It suits `settings`, which are to be laid over it."""
    rng = Random(f"chaos/{seed}")
    protocol = find_protocol(small_scenario(None, settings).protocol.name)
    families = _TWO_WAY if _needs_two_way(protocol) else _TWO_WAY + _ONE_WAY
    case: Case = {"seed": seed, "topology.graph": rng.choice(families).format(rng.choice(_SIZES))}
    case |= {f"links.{key}": rng.choice(v) for key, v in _LINKS.items() if rng.random() < 0.5}
    # Faults are timed in iterations, whose length only a plan knows.
    calm = case | {"agents.pacing": "async"}
    plan = make_plan(small_scenario(None, calm | dict(settings) | {"protocol.step": 1}))
    faults = [
        _when(rng, plan.timing.rhythm.period) | _what(rng, plan.graph, protocol)
        for _ in range(rng.randint(1, _MOST_FAULTS))
    ]
    return calm | {"faults": faults}


def _needs_two_way(protocol: Protocol) -> bool:
    return protocol.matrix == "psd-W"


def _when(rng: Random, period: int) -> dict[str, str]:
    """Often at the very start, and as likely shorter than a timeout as longer."""
    at = 0 if rng.random() < 0.15 else rng.uniform(0, STORM / 3)
    length = math.exp(rng.uniform(math.log(0.5), math.log(2 * STORM / 3)))
    start = int(at * period / MICROSECOND)
    end = start + math.ceil(length * period / MICROSECOND)
    return {"at": format_duration(start * MICROSECOND), "until": format_duration(end * MICROSECOND)}


def _what(rng: Random, graph: Graph, protocol: Protocol) -> dict[str, Any]:
    kind, names = rng.choice(_KINDS), list(graph.names)
    if len(names) == 1:
        return {"kind": "crash", "nodes": names}
    if kind in ("cut", "degrade"):
        edges = set(rng.sample(sorted(graph.edges), rng.randint(1, 2)))
        if _needs_two_way(protocol):
            edges |= {(receiver, sender) for sender, receiver in edges}
        fault = {"kind": kind, "links": [[names[s], names[r]] for s, r in sorted(edges)]}
        return fault | rng.choice(_DEGRADED) if kind == "degrade" else fault
    most = rng.choice([1, 1, 2, len(names)])
    nodes = sorted(rng.sample(names, min(most, len(names) - (kind == "partition"))))
    fault = {"kind": kind, "nodes": nodes}
    return fault | {"factor": rng.choice([1.5, 2, 3, 10, 50])} if kind == "slow" else fault
