"""scenario.toml: every setting of a run, so that running it repeats the run."""

import tomllib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

from netemu.agent import Pacing
from netemu.errors import InputError
from netemu.plan.plan import Plan
from netemu.plan.start import read_start
from netemu.problems.form import FORM, write_form
from netemu.problems.saving import saved
from netemu.runfolder.folder import cannot_write
from netemu.scenario import stored
from netemu.scenario.code import STORED_SUFFIX
from netemu.scenario.faults import FaultTable
from netemu.scenario.model import ProtocolTable, Scenario
from netemu.scenario.topology import TopologyTable
from netemu.topology import Graph
from netemu.units import format_duration

# The settings that may hold Python objects.
_OBJECTS = {
    "topology": {"graph", "varying"},
    "problem": {"kind", "data", "test", "optimum"},
    "protocol": {"name", "schedule"},
}
_PATHS = (("topology", "graph"), ("topology", "varying"), ("problem", "data"), ("problem", "test"))


def write_scenario(plan: Plan, path: Path) -> None:
    """What was given in memory is stored beside the file. Raise InputError if a write fails."""
    tables = _plain(_resolved_tables(plan, path.parent))
    with _writing(path):
        path.write_text(tomli_w.dumps(tables), encoding="utf-8")
    if plan.problem.form:
        with _writing(path.parent / FORM):
            write_form(plan.problem.form, path.parent)


def _resolved_tables(plan: Plan, folder: Path) -> dict[str, Any]:
    scenario, timing = plan.scenario, plan.timing
    tables = scenario.model_dump(exclude={"start", *_OBJECTS}, exclude_none=True)
    if not scenario.duration:
        tables["iterations"] = timing.iterations
    if scenario.start is not None:
        x, names = read_start(scenario.start, plan.graph.names)
        tables["start"] = "start.npz"
        with _writing(folder / "start.npz"):
            np.savez(folder / "start.npz", x=x, nodes=np.array(names))
    tables["agents"]["pacing"] = timing.pacing.value
    if timing.pacing is Pacing.ASYNC:
        tables["agents"]["window"] = format_duration(timing.window)
    with _writing(folder / "graph.json"):
        graph = saved_topology(scenario.topology, plan.graph, folder)
    tables["topology"] = graph.model_dump(exclude_none=True)
    tables["problem"] = _problem(plan, folder)
    tables["protocol"] = _protocol(plan, folder)
    for table, key in _PATHS:
        if key in tables[table]:  # so that the folder can be moved
            tables[table][key] = tables[table][key].removeprefix(f"{folder}/")
    return tables


def as_it_ran(text: str, plan: Plan, injected: Sequence[FaultTable], length: int | None) -> str:
    """The text of a run's scenario.toml, with further faults, and any `length` as its duration."""
    tables = tomllib.loads(text)
    tables["faults"] += [_plain(table.model_dump(exclude_none=True)) for table in injected]
    if length is None:
        return tomli_w.dumps(tables)
    tables["duration"] = format_duration(length)
    schedule, protocol = plan.method.schedule, tables["protocol"]
    named = "schedule" in protocol and not (schedule.function or "schedule" in plan.method.options)
    if tables.pop("iterations", None) and named:  # whose lengths may be shares of the iterations
        lengths = {"warm-up": schedule.warm_up, "cosine": schedule.cosine}
        terms = [f"{shape}:{count}" for shape, count in lengths.items() if count]
        protocol |= _plain(
            {"schedule": "+".join(terms) or "constant", "decay_after": schedule.decay_after}
        )
    return tomli_w.dumps(tables)


def outline(scenario: Scenario) -> str:
    """The scenario as it was given, to be read and not run: objects appear by their type."""
    tables = scenario.model_dump(exclude={"start": True, **_OBJECTS}, exclude_none=True)
    for table, keys in _OBJECTS.items():
        given = {key: getattr(getattr(scenario, table), key) for key in sorted(keys)}
        tables[table] = {key: _mention(value) for key, value in given.items()} | tables[table]
    return tomli_w.dumps(_plain({"start": _mention(scenario.start)} | tables))


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(cannot_write(Path(error.filename or path), error)) from None


def _mention(value: object) -> str | None:
    if value is None:
        return None
    if isinstance(value, str | Path):
        return str(value)
    return f"<{getattr(value, '__name__', type(value).__name__)} from Python>"


def saved_topology(table: TopologyTable, graph: Graph, folder: Path) -> TopologyTable:
    """A table that TOML can hold. A graph given in memory is written to `folder` for it."""
    if graph.rounds:
        from netemu.topology.rounds import rounds_text

        path = folder.absolute() / "varying.json"
        path.write_text(rounds_text(graph), encoding="utf-8")
        return TopologyTable(varying=str(path), seed=table.seed)
    if isinstance(table.graph, str):
        return table.relative_to(Path.cwd())
    from netemu.topology.files.documents import node_link_text
    from netemu.topology.moving.saved import trace_text

    path = folder.absolute() / "graph.json"
    if graph.traces:
        path.write_text(trace_text(graph), encoding="utf-8")
        loop = {"loop_after": format_duration(graph.period), "seed": table.seed}
        return TopologyTable.model_validate({"graph": str(path)} | loop)
    path.write_text(node_link_text(graph), encoding="utf-8")
    return TopologyTable(graph=str(path), varying=table.varying, seed=table.seed)


def _problem(plan: Plan, folder: Path) -> dict[str, Any]:
    with _writing(folder / "data.npz"):
        table = saved(plan.scenario.problem, folder)
    kind = _named(table.kind, folder / f"objective{STORED_SUFFIX}")
    written = {"kind": kind} | table.model_dump(exclude={"kind", "optimum"}, exclude_none=True)
    if plan.problem.own_optimum is not None:
        written["optimum"] = "optimum.npy"
        with _writing(folder / "optimum.npy"):
            np.save(folder / "optimum.npy", plan.problem.own_optimum)
    return written


def _protocol(plan: Plan, folder: Path) -> dict[str, Any]:
    table, method = plan.scenario.protocol, plan.method
    written = table.model_dump(
        include=set(ProtocolTable.model_fields) - _OBJECTS["protocol"], exclude_none=True
    )
    if table.schedule is not None and "schedule" not in method.options:
        written["schedule"] = _named(table.schedule, folder / f"schedule{STORED_SUFFIX}")
    # A step that follows the map is not one number, but "auto" finds the same ones again.
    if not method.protocol.averages and not plan.steps.foreseen:
        written["step"] = plan.steps.base
    options = {key: value for key, value in method.options.items() if _is_plain(value)}
    name = table.name
    objects = {key: value for key, value in method.options.items() if key not in options}
    if objects:  # TOML cannot hold these, so they are stored with the protocol
        rule: Any = partial(method.protocol.rule, **objects)
        rule.__name__ = method.protocol.name
        name = replace(method.protocol, rule=rule)
    return {"name": _named(name, folder / f"protocol{STORED_SUFFIX}"), **written, **options}


def _is_plain(value: object) -> bool:
    if type(value) is list:
        return all(map(_is_plain, value))
    return isinstance(value, str | int | float | np.integer)


def _named(code: object, path: Path) -> str:
    """The name of a user's code. Code that has none is stored at `path`."""
    if isinstance(code, str):
        return code
    try:
        pickled = stored.dumps(code)
    except Exception:  # the sim engine runs code that cannot be stored
        return f"{code!r}, which could not be stored"
    with _writing(path):
        path.write_bytes(pickled)
    return path.name


def _plain(value: Any) -> Any:
    """The same value in the types that TOML has."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, dict):
        return {str(key): _plain(inner) for key, inner in value.items() if inner is not None}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return value if isinstance(value, str | int | float) else repr(value)
