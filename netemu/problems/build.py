"""From the [problem] table to a `Problem`, and back to a table that repeats it."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from netemu.data import synthetic
from netemu.data.dataset import Dataset, Reading, check_size
from netemu.data.load import comes_in_parts, load
from netemu.data.npz import write_npz
from netemu.data.splits import split
from netemu.errors import InputError
from netemu.objectives import Objective, Problem
from netemu.objectives.average import Average
from netemu.objectives.loss import Loss
from netemu.problems.kinds import AGENT_FUNCTION, TORCH, Kind, find_kind, make_loss
from netemu.scenario.problem import ProblemTable
from netemu.vectors import Indices, Vector

_TASKS: dict[str, synthetic.Task] = {
    "average": "vectors",
    "logistic": "binary",
    "mlp": "classes",
    TORCH: "classes",
}
_READING_KEYS = ("label", "ignore", "one_hot", "missing", "header", "decimal")
_ROWS, _SPLIT, _START = range(3)  # the random streams
_BYTES_A_PARAMETER = 128  # of each agent: its iterates, messages and samples


def build_problem(table: ProblemTable, names: Sequence[str], seed: int) -> Problem:
    """The problem for the agents of these names, in this order."""
    kind = find_kind(table.kind)
    table = _resolved(table, kind)
    data = _dataset(table, kind, names, seed)
    parts = split(data, str(table.split), len(names), _rng(seed, _SPLIT))
    loss, x0 = make_loss(kind, table, data, _rng(seed, _START))
    _require_memory(len(names), len(x0))
    test = loss.take(slice(data.training_rows, None)) if data.held_out else None
    loss = loss.take(slice(data.training_rows))
    if isinstance(loss, Average):
        loss = _vectors(loss, parts, len(names) / len(loss))
        parts = list(np.arange(len(names))[:, None])
    if kind.code is not None:
        _try_out(kind, loss.take(parts[0]), x0)
    whole = _objective(table, loss, 1 / len(loss), x0)
    convex = bool(table.convex) if kind.code is not None else kind.family != "mlp"
    description = _description(table, kind, data, len(x0))
    return Problem(whole, parts, kind.family, convex and not table.nonconvex, description, test)


def build_objective(
    table: ProblemTable, path: Path, agents: int, rows: int, seed: int
) -> Objective:
    """One agent's f_i from a file of its own rows, given the numbers of agents and rows in all."""
    kind = find_kind(table.kind)
    table = _resolved(table.model_copy(update={"data": path}), kind)
    require_local_reading(table)
    data = load(path, replace(_reading(table, kind), partial=True))
    loss, x0 = make_loss(kind, table, data, _rng(seed, _START))
    if loss.labels.dtype.kind == "i" and table.classes is None and table.positive is None:
        raise InputError(f"{path.name} may not show every class; list them in problem.classes")
    own = _rng(seed, _SPLIT).permutation(data.training_rows)
    if isinstance(loss, Average):
        loss = _vectors(loss, [own], agents / rows)
        return _objective(table, loss, 1.0, loss.features[0])
    return _objective(table, loss.take(own), agents / rows, x0)


def require_local_reading(table: ProblemTable) -> None:
    if table.standardize or table.one_hot or table.missing == "mean":
        raise InputError(
            "problem.standardize, one_hot and missing=mean need every agent's rows; "
            "prepare the files beforehand"
        )


def saved(table: ProblemTable, folder: Path) -> ProblemTable:
    """The table with its defaults filled in. Rows given in memory are written to `folder`."""
    kind = find_kind(table.kind)
    table = _resolved(table, kind).relative_to(Path.cwd())
    if isinstance(table.data, str) and isinstance(table.test, str | None):
        return table
    data = load(table.data, _reading(table, kind), test=table.test)
    files: dict[str, Any] = {"data": "data.npz", "test": "test.npz" if data.held_out else None}
    for key, name in files.items():
        if name:
            write_npz(folder / name, data, test=key == "test")
    applied = {key: ProblemTable.model_fields[key].default for key in _READING_KEYS}
    return table.model_copy(update=applied | files).relative_to(folder)


def _resolved(table: ProblemTable, kind: Kind) -> ProblemTable:
    """Fill in the defaults that depend on the kind and on the data."""
    generated, paper = _generated(table), _generated(table) and table.data == "paper-synthetic"
    linear, average = kind.family in ("least-squares", "logistic"), kind.family == "average"
    defaults: dict[str, Any] = {
        "l2": 0.01 if linear and not paper else 0.0,
        "nonconvex": 0.001 if paper and kind.family == "logistic" else 0.0,
        "noise": 0.001 if paper and not average else 0.0,
        "split": "order" if generated or average or comes_in_parts(table.data) else "iid",
    }
    if kind.family == "mlp":
        defaults["hidden"] = [64, 32, 16]
    if kind.family == AGENT_FUNCTION:
        _check_rowless(table, kind)
        defaults["parameters"] = table.dimension
    elif generated:
        defaults |= {"dimension": 10, "rows": 1 if average else 20 if paper else 50}
    elif table.rows is not None:
        raise InputError("problem.rows is the size of synthetic data; leave it out for other data")
    update = {key: value for key, value in defaults.items() if getattr(table, key) is None}
    if average:
        update |= {"l2": 0.0, "nonconvex": 0.0, "batch": "full"}
    if kind.family == AGENT_FUNCTION:
        update |= {"split": "order", "batch": "full"}
    return table.model_copy(update=update)


def _generated(table: ProblemTable) -> bool:
    return isinstance(table.data, str) and table.data in ("synthetic", "paper-synthetic")


def _check_rowless(table: ProblemTable, kind: Kind) -> None:
    if not _generated(table):
        raise InputError(
            f"{kind.name} takes (x, agent) and reads no data; make it a function of "
            "(x, features, labels), or leave out problem.data"
        )
    if table.parameters is None and table.dimension is None:
        raise InputError(f"{kind.name} takes (x, agent); set problem.parameters to the length of x")


def _reading(table: ProblemTable, kind: Kind) -> Reading:
    keys = {key: getattr(table, key) for key in _READING_KEYS}
    return Reading(**keys, dimension=table.dimension, labelled=kind.family != "average")


def _dataset(table: ProblemTable, kind: Kind, names: Sequence[str], seed: int) -> Dataset:
    if kind.family == AGENT_FUNCTION:
        return Dataset(kind.name, np.zeros((len(names), 1)), None, str)
    if not _generated(table):
        return load(table.data, _reading(table, kind), names, table.test)
    if table.test is not None:
        raise InputError("problem.test goes with data of your own; set problem.data too")
    assert table.rows and table.dimension
    task = _TASKS.get(kind.family, "regression")
    shape = len(names), table.rows, table.dimension
    check_size(f"{table.data} data", len(names) * table.rows, table.dimension)
    if kind.code is None:  # a built-in model has at least one parameter a column
        _require_memory(len(names), table.dimension)
    return synthetic.generate(table.data, task, *shape, _rng(seed, _ROWS))


def _require_memory(agents: int, parameters: int) -> None:
    needed = agents * parameters * _BYTES_A_PARAMETER
    if needed > (total := os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")):
        raise InputError(
            f"{agents:,} agents with {parameters:,} parameters each need about "
            f"{needed / 2**30:,.0f} GiB, and this machine has {total / 2**30:,.0f} GiB; "
            "use fewer agents, or a smaller model"
        )


def _vectors(loss: Average, parts: Sequence[Indices], weight: float) -> Average:
    """One vector an agent, such that their mean is the mean of all rows."""
    check_size("the agents' vectors", len(parts), loss.features.shape[1])
    vectors = np.array([weight * loss.features[rows].sum(axis=0) for rows in parts])
    return Average(vectors, np.zeros(len(parts)))


def _objective(table: ProblemTable, loss: Loss, weight: float, x0: Vector) -> Objective:
    batch = None if table.batch == "full" else table.batch
    return Objective(loss, weight, x0, table.l2 or 0, table.nonconvex or 0, batch, table.noise or 0)


def _try_out(kind: Kind, loss: Loss, x0: Vector) -> None:
    """Call a user's code once, so that its mistakes are reported before anything starts."""
    try:
        values, gradients = loss.evaluate(x0[None])
        again = loss.evaluate(x0[None])[1] if kind.code is not None else gradients
    except Exception as error:
        raise kind.failed(error) from error
    if not np.isfinite(values).all() or not np.isfinite(gradients).all():
        raise InputError(f"the objective {kind.name} is not finite at the starting point")
    if not np.allclose(gradients, again, rtol=1e-5, atol=1e-9):
        raise InputError(
            f"the objective {kind.name} gave two gradients at one point, so it could be neither "
            "measured nor repeated; leave the randomness to problem.batch or problem.noise"
        )


def _description(table: ProblemTable, kind: Kind, data: Dataset, dimension: int) -> str:
    if kind.family == AGENT_FUNCTION:
        return f"{kind.name} in {dimension:,} dimensions"
    size = f"{data.training_rows:,} × {data.features.shape[1]:,}"
    if data.label_title:
        size += f"; label: {data.label_title[:40]!r}"
    if data.dropped:
        size += f"; incomplete rows dropped: {data.dropped:,}"
    how = {"label": "by label", "order": "in order"}.get(str(table.split), table.split)
    sharing = "each agent its own rows" if data.sizes and how == "in order" else f"split {how}"
    return f"{kind.name} on {data.name} ({size}), {sharing}"


def _rng(seed: int, stream: int) -> np.random.Generator:
    return np.random.default_rng([seed, int.from_bytes(b"problem"), stream])
