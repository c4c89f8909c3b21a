"""Runs with the defaults that suit a test."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

from netemu.driver import Clock
from netemu.plan.protocol import find_protocol
from netemu.result import Result
from netemu.scenario.files import Source
from netemu.scenario.keywords import Settings
from netemu.scenario.load import load_scenario
from netemu.scenario.model import Scenario
from netemu.testing.invariants import InvariantError, Invariants, read_invariants
from netemu.testing.watched import watch

_GRAPH = "cycle:5+2"  # its A is not doubly stochastic, so a biased protocol shows
_QUADRATICS = {"problem.kind": "least-squares", "problem.dimension": 3, "problem.rows": 12}


def run(
    scenario: Source = None,
    /,
    *,
    out: str | PathLike[str] | None = None,
    invariants: Invariants = (),
    set: Mapping[str, Any] | None = None,
    **settings: Unpack[Settings],
) -> Result:
    """As `netemu.run`, but by default on the sim engine, five agents and uneven quadratics.

    Each of `invariants` is given a `State` in every iteration. The first that is broken ends the
    run, and raises InvariantError.
    """
    __tracebackhide__ = True
    loaded = small_scenario(scenario, {**settings, **(set or {})})
    watched = watch(loaded, None if out is None else Path(out), read_invariants(invariants))
    if watched.violation:
        raise InvariantError(watched.violation, watched.result)
    return watched.result


def small_scenario(source: Source, settings: Mapping[str, Any]) -> Scenario:
    """The scenario, with a test's defaults for whatever it leaves out."""
    given = load_scenario(source, settings)
    defaults: dict[str, Any] = {}
    if "engine" not in given.model_fields_set and given.clock == Clock.VIRTUAL:
        defaults["engine"] = "sim"
    if "graph" not in given.topology.model_fields_set and not given.topology.lists_graphs:
        defaults["topology"] = _GRAPH
    if not given.problem.model_fields_set and not find_protocol(given.protocol.name).averages:
        defaults |= _QUADRATICS
    return load_scenario(source, defaults | dict(settings))
