"""Random cases for the chaos search: a network, its links, and faults after which it can settle."""

import math
from collections.abc import Mapping
from random import Random
from typing import Any

from netemu.errors import InputError
from netemu.faults import KINDS, Fault, Targets
from netemu.faults.kinds import Crash
from netemu.plan.network import Names
from netemu.plan.plan import Plan
from netemu.plan.protocol import find_protocol
from netemu.prepare import make_plan
from netemu.scenario.faults import FaultTable
from netemu.scenario.settings import dotted_settings
from netemu.testing.deck import Card, Motion, card_of
from netemu.testing.runs import small_scenario
from netemu.units import MICROSECOND, MILLISECOND, format_duration
from netemu.weights import TWO_WAY

Case = dict[str, Any]  # settings by dotted key

# Iterations within which every fault begins, and ends if it ever does. In a short storm faults meet
# each other and the healing of the last, and a long one outlasts the timeouts of lossy links.
_STORMS = (40, 100, 100, 300)
_ONSETS = 1 / 3  # the share of a storm in which they begin
_SHORTEST = 0.5  # iterations, so that some faults begin and end between two messages
_AT_THE_START = 0.15  # the share of faults that begin with the run, before any state exists
_MOST_FAULTS = 5
_REPEATING = 0.15  # the share of faults that come in turns
_MOST_TURNS = 6
_LASTING = 0.3  # the share of faults that never end, of those that can last
# Anything worse, for ever, would only make a run long.
_MOST_LASTING_SLOWDOWN = 3
_MOST_LASTING_LOSS = 0.6

_TWO_WAY = ("cycle:{}", "star:{}", "complete:{}", "grid:{}")
_ONE_WAY = ("ring:{}", "exponential:{}", "random:{}:0.4", "random:{}:0.6")
# Past this size a ring needs too many iterations, and a dense graph too many messages.
_MOST_IN_ANY_FAMILY = 10
_LARGE_TWO_WAY = ("star:{}", "grid:{}")
_LARGE_ONE_WAY = ("exponential:{}", "random:{}:0.2")
_LARGE_GRIDS = (12, 16, 20, 25, 30)  # nearly square, where one of a prime size would be a line
_RADIO_RANGES = (0.4, 0.5, 0.6)  # at which a link is up for about half of the time
_STAYS, _ABSENCES = (60, 200), (3, 15)  # their mean lengths under churn, in iterations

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
    fixed = dotted_settings(settings)
    try:
        return _draw(seed, card_of(seed), fixed)
    except InputError:
        # The settings may rule out only this sort of case, as 20 rows of data do 30 agents.
        return _draw(seed, Card(), fixed)


def _draw(seed: int, card: Card, fixed: Mapping[str, Any]) -> Case:
    rng = Random(f"chaos/{seed}")
    given = small_scenario(None, fixed)
    two_way = find_protocol(given.protocol.name).matrix in TWO_WAY
    motion = card.motion
    # Only the automatic timeout puts up with steady change.
    if given.agents.timeout != "auto" or given.agents.churn or "topology.graph" in fixed:
        motion = Motion.STILL
    calm = _graph(rng, rng.choice(card.agents), motion, two_way=two_way)
    for key, values in _LINKS.items():
        if rng.random() < 0.5:
            calm[f"links.{key}"] = rng.choice(values)
    calm["agents.pacing"] = "async"
    calm = {"seed": seed} | {key: value for key, value in calm.items() if key not in fixed}
    # Faults and motion are timed in iterations, whose length only a plan knows.
    plan = make_plan(small_scenario(None, calm | dict(fixed) | {"protocol.step": 1}))
    period = plan.timing.pace.period
    targets = Targets(plan.graph.names, sorted(plan.graph.edges), two_way)
    storm, count = rng.choice(_STORMS), rng.randint(1, _MOST_FAULTS)
    faults = [_when(rng, storm, period) | _what(rng, targets) for _ in range(count)]
    if given.agents.timeout != "never":  # or else the survivors would wait for the dead
        faults = _with_some_lasting(rng, faults, plan)
    return calm | _motion(rng, motion, period) | {"faults": faults}


def _graph(rng: Random, agents: int, motion: Motion, *, two_way: bool) -> Case:
    if motion is Motion.RADIOS:
        radios: Case = {"topology.graph": f"waypoint:{agents}:{rng.choice(_RADIO_RANGES)}"}
        return radios | ({"topology.two_way": True} if two_way else {})
    families: tuple[str, ...]
    if agents <= _MOST_IN_ANY_FAMILY:
        families = _TWO_WAY if two_way else _TWO_WAY + _ONE_WAY
    else:
        families = _LARGE_TWO_WAY if two_way else _LARGE_TWO_WAY + _LARGE_ONE_WAY
    family = rng.choice(families)
    if family.startswith("grid") and agents > _MOST_IN_ANY_FAMILY:
        agents = min(size for size in _LARGE_GRIDS if size >= agents)
    return {"topology.graph": family.format(agents)}


def _motion(rng: Random, motion: Motion, period: int) -> Case:
    """The settings that tie it to the length of an iteration."""
    if motion is Motion.RADIOS:  # which are made for iterations of a millisecond
        return {"topology.time_scale": float(f"{MILLISECOND / period:.2g}")}
    if motion is Motion.CHURN:
        stay, away = rng.choice(_STAYS) * period, rng.choice(_ABSENCES) * period
        return {"agents.churn": {"stay": format_duration(stay), "away": format_duration(away)}}
    return {}


def _when(rng: Random, storm: int, period: int) -> dict[str, str]:
    """A fault's times. Its length is log-uniform: as likely shorter than a timeout as longer."""
    at = 0 if rng.random() < _AT_THE_START else rng.uniform(0, _ONSETS * storm)
    length = math.exp(rng.uniform(math.log(_SHORTEST), math.log((1 - _ONSETS) * storm)))
    start = int(at * period / MICROSECOND)
    span = math.ceil(length * period / MICROSECOND)
    times = {"at": start, "until": start + span}
    if rng.random() < _REPEATING:
        times["every"] = max(span // rng.randint(2, _MOST_TURNS), 2)
        times["lasts"] = max(int(times["every"] * rng.random()), 1)
    return {key: format_duration(time * MICROSECOND) for key, time in times.items()}


def _what(rng: Random, targets: Targets) -> dict[str, Any]:
    """A fault's kind, and the keys that the kind draws for itself."""
    fault = rng.choice([kind for kind in KINDS.values() for _ in range(kind.chaos_weight)])
    if len(targets.names) == 1:  # a lone agent has no link, and no other side
        return {"kind": Crash.kind, "nodes": list(targets.names)}
    return {"kind": fault.kind} | fault.draw(rng, targets)


def _with_some_lasting(rng: Random, tables: list[Case], plan: Plan) -> list[Case]:
    """The same faults, some without their end. At least one agent survives them."""
    names = Names(plan.graph, plan.network.models)
    lasting: list[Fault] = []
    drawn = []
    for table in tables:
        if rng.random() < _LASTING and "every" not in table:
            endless = {key: value for key, value in table.items() if key != "until"}
            fault = names.fault(FaultTable.model_validate(endless), "a drawn fault")
            if _can_last(fault) and plan.network.parts([*lasting, fault]):
                lasting.append(fault)
                table = endless
        drawn.append(table)
    return drawn


def _can_last(fault: Fault) -> bool:
    """Whether it takes agents or links away, or else is mild."""
    on_link = fault.on_link()
    if on_link is None or not fault.on_agent().up:
        return True
    if on_link.keys() == {"loss"}:
        return bool(on_link["loss"] <= _MOST_LASTING_LOSS)
    return 1 < fault.factor <= _MOST_LASTING_SLOWDOWN
