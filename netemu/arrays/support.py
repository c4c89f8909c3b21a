"""What the engine can run. It goes by lists of what it follows, so nothing new is ignored."""

from collections.abc import Iterator
from dataclasses import MISSING, fields
from typing import Any

from pydantic import BaseModel

from netemu.agent import Protocol
from netemu.arrays.node import MOST_DIAGONALS, TOO_MANY_DIAGONALS
from netemu.arrays.probe import mistake_when_stacked
from netemu.errors import InputError
from netemu.plan.draft import Draft
from netemu.scenario.model import Scenario

_LINK_SETTINGS = {"latency", "jitter", "distribution", "loss", "burst", "duplicate", "corrupt"}
# The keys of each table that may have any value. The others must have their default.
_KEYS = {
    "": {
        *("format", "seed", "iterations", "duration", "engine", "target", "stop_at_target"),
        *("start", "problem"),  # which reach the engine as arrays and objectives
    },
    "topology": {
        *("graph", "seed", "edge_value", "columns", "min_delivery", "largest_part", "two_way"),
        "varying",
    },
    "protocol": {"name", "step", "schedule", "decay_after"},
    "links": {*_LINK_SETTINGS, "recovery", "override"},
    "agents": {"compute", "pacing", "window"},
}
_HARMLESS = {"agents.timeout": "never"}  # nobody times out on "auto" either, with no fault
# The same for the records that the planner makes, since a graph's file may set them too.
_NETWORK_FIELDS = {"map", "models"}
_METHOD_FIELDS = {"protocol", "options", "partners", "cycle", "spectral_gap", "schedule", "dtype"}


class Unsupported(InputError):
    """A run that needs an engine with drivers."""


def may_serve(scenario: Scenario, protocol: Protocol) -> bool:
    """Whether the settings allow it. Only `obstacle` can tell, once the graph has been read."""
    return protocol.stacks and not any(_other_keys(scenario))


def obstacle(draft: Draft, dimension: int) -> str | None:
    """Why the engine cannot run this draft, on an x of so many numbers, if so."""
    return plain_obstacle(draft) or mistake_when_stacked(draft, dimension)


def plain_obstacle(draft: Draft) -> str | None:
    """One that shows without running the protocol."""
    protocol = draft.method.protocol
    if not protocol.stacks:
        return f"{protocol.name} is not declared with stacks=True"
    unfollowed = next(_unfollowed(draft), None)
    if unfollowed:
        return f"it does not emulate {unfollowed}"
    if draft.network.map.gave_diagonals and draft.network.map.size > MOST_DIAGONALS:
        return TOO_MANY_DIAGONALS
    return None


def require_support(draft: Draft, dimension: int) -> None:
    """Raise Unsupported unless the engine can run this draft."""
    cause = obstacle(draft, dimension)
    if cause:
        able = "processes, since sim has no wall clock" if draft.scenario.clock == "wall" else "sim"
        raise Unsupported(f"the arrays engine cannot run this: {cause}; use --engine {able}")


def _unfollowed(draft: Draft) -> Iterator[str]:
    yield from _other_keys(draft.scenario)
    yield from (f"the network's {name}" for name in _other_fields(draft.network, _NETWORK_FIELDS))
    yield from (f"the protocol's {name}" for name in _other_fields(draft.method, _METHOD_FIELDS))
    for model in draft.network.distinct_models:
        yield from (f"a link's {name}" for name in _other_fields(model, _LINK_SETTINGS))


def _other_keys(table: BaseModel, name: str = "") -> Iterator[str]:
    for key, field in type(table).model_fields.items():
        value, dotted = getattr(table, key), f"{name}.{key}".lstrip(".")
        if key in _KEYS.get(name, ()) or _HARMLESS.get(dotted, MISSING) == value:
            continue
        if isinstance(value, BaseModel):
            yield from _other_keys(value, dotted)
        elif value != field.get_default(call_default_factory=True):
            yield dotted


def _other_fields(record: Any, followed: set[str]) -> Iterator[str]:
    for field in fields(record):
        if field.name not in followed:
            value, make_default = getattr(record, field.name), field.default_factory
            default = field.default if make_default is MISSING else make_default()
            if (value or default) and value != default:
                yield field.name
