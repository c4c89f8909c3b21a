"""The rows that a [problem] table names: read from its data, or drawn from the seed."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from netemu.data import synthetic
from netemu.data.dataset import Dataset, Reading, check_size
from netemu.data.last_read import load_again
from netemu.data.load import load
from netemu.errors import InputError
from netemu.problems.checks import require_memory
from netemu.problems.defaults import is_synthetic
from netemu.problems.kinds import AGENT_FUNCTION, TORCH, Kind, find_kind
from netemu.problems.streams import Stream
from netemu.scenario.problem import ProblemTable

READING_KEYS = ("label", "ignore", "one_hot", "missing", "header", "decimal")
_SYNTHETIC_TASKS: dict[str, synthetic.Task] = {
    "average": "vectors",
    "logistic": "binary",
    "mlp": "classes",
    TORCH: "classes",
}


def all_rows(table: ProblemTable, kind: Kind, names: Sequence[str], seed: int) -> Dataset:
    """Every agent's rows, followed by the test rows."""
    if kind.family == AGENT_FUNCTION:  # it reads nothing, so each agent gets one blank row
        return Dataset(kind.name, np.zeros((len(names), 1)), None, str)
    if is_synthetic(table):
        return _draw(table, kind, len(names), seed)
    return load_again(table.data, reading(table, kind), names, table.test)


def own_rows(table: ProblemTable, path: Path, columns: tuple[str, ...] = ()) -> Dataset:
    """One agent's rows from its own file, read with no sight of the others'.

    A table is read by the names of these `columns`, in whatever order it has them.
    """
    require_local_reading(table)
    how = reading(table, find_kind(table.kind))
    return load(path, replace(how, partial=True, columns=columns))


def require_local_reading(table: ProblemTable) -> None:
    """Refuse the keys that an agent could not apply to its own rows alone."""
    if table.standardize or table.one_hot or table.missing == "mean":
        raise InputError(
            "problem.standardize, one_hot and missing=mean need every agent's rows; "
            "prepare the files beforehand"
        )


def reading(table: ProblemTable, kind: Kind) -> Reading:
    """The keys that say how to read the data."""
    keys = {key: getattr(table, key) for key in READING_KEYS}
    return Reading(**keys, dimension=table.dimension, labelled=kind.family != "average")


def _draw(table: ProblemTable, kind: Kind, agents: int, seed: int) -> Dataset:
    if table.test is not None:
        raise InputError("problem.test goes with data of your own; set problem.data too")
    assert table.rows and table.dimension
    check_size(f"{table.data} data", agents * table.rows, table.dimension)
    if kind.built_in:  # it has at least one parameter a column, so refuse before drawing
        require_memory(agents, table.dimension)
    task = _SYNTHETIC_TASKS.get(kind.family, "regression")
    rng = Stream.ROWS.rng(seed)
    return synthetic.generate(table.data, task, agents, table.rows, table.dimension, rng)
