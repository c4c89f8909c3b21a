"""Random cases for the chaos search: a small graph, its links, and faults that all end."""

import math
from collections.abc import Mapping
from random import Random
from typing import Any

from netemu.faults import KINDS, Targets
from netemu.faults.kinds import Crash
from netemu.plan.protocol import find_protocol
from netemu.prepare import make_plan
from netemu.testing.runs import small_scenario
from netemu.units import MICROSECOND, format_duration
from netemu.weights import TWO_WAY

Case = dict[str, Any]  # settings by dotted key

STORM = 300  # iterations, within which every fault begins and ends
_LATEST_START = STORM / 3
_LONGEST = 2 * STORM / 3
_SHORTEST = 0.5  # iterations, so that some faults begin and end between two messages
_AT_THE_START = 0.15  # the share of faults that begin with the run, before any state exists
# Cases are small, so that they run quickly and a failure can be read.
_SIZES = (3, 4, 5, 6)
_MOST_FAULTS = 5
_TWO_WAY = ("cycle:{}", "star:{}", "complete:{}", "grid:{}")
_ONE_WAY = ("ring:{}", "exponential:{}", "random:{}:0.4", "random:{}:0.6")
# Each of these settings is given in half of the cases.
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
    two_way = protocol.matrix in TWO_WAY
    family = rng.choice(_TWO_WAY if two_way else _TWO_WAY + _ONE_WAY)
    calm: Case = {"seed": seed, "topology.graph": family.format(rng.choice(_SIZES))}
    for key, values in _LINKS.items():
        if rng.random() < 0.5:
            calm[f"links.{key}"] = rng.choice(values)
    calm["agents.pacing"] = "async"
    # Faults are timed in iterations, whose length only a plan knows.
    plan = make_plan(small_scenario(None, calm | dict(settings) | {"protocol.step": 1}))
    targets = Targets(plan.graph.names, sorted(plan.graph.edges), two_way)
    faults = [
        _when(rng, plan.timing.pace.period) | _what(rng, targets)
        for _ in range(rng.randint(1, _MOST_FAULTS))
    ]
    return calm | {"faults": faults}


def _when(rng: Random, period: int) -> dict[str, str]:
    """A fault's times. Its length is log-uniform: as likely shorter than a timeout as longer."""
    at = 0 if rng.random() < _AT_THE_START else rng.uniform(0, _LATEST_START)
    length = math.exp(rng.uniform(math.log(_SHORTEST), math.log(_LONGEST)))
    start = int(at * period / MICROSECOND)
    end = start + math.ceil(length * period / MICROSECOND)
    return {"at": format_duration(start * MICROSECOND), "until": format_duration(end * MICROSECOND)}


def _what(rng: Random, targets: Targets) -> dict[str, Any]:
    """A fault's kind, and the keys that the kind draws for itself."""
    fault = rng.choice([kind for kind in KINDS.values() for _ in range(kind.chaos_weight)])
    if len(targets.names) == 1:  # a lone agent has no link, and no other side
        return {"kind": Crash.kind, "nodes": list(targets.names)}
    return {"kind": fault.kind} | fault.draw(rng, targets)
