"""`netemu.trained_module`: from the result of a run back to a PyTorch module."""

import tomllib
from pathlib import Path
from typing import Any

import numpy as np

from netemu.errors import InputError
from netemu.problems.build import build_problem
from netemu.problems.kinds import TORCH
from netemu.result import Result
from netemu.scenario.problem import ProblemTable
from netemu.vectors import Vector


def trained_module(
    result: Result, x: Vector | None = None, *, problem: Any = None, data: Any = None
) -> Any:
    """The PyTorch module that a run trained, as it was measured for `test_accuracy`.

    It is a new module in evaluation mode, whose batch norms have statistics that fit its
    parameters. It takes rows as the run did, so after any `standardize` and `intercept`.

    Example:
        result = netemu.run(problem=network, data=(X, y), batch=32)
        module = netemu.trained_module(result, problem=network, data=(X, y))

    Args:
        result: From `netemu.run` or `netemu.load`.
        x: The parameters, such as one agent's row of `result.x`. By default they are the mean
            over the living agents.
        problem: The module or its function, if it came from Python and the run has no folder.
        data: Likewise the training rows.
    """
    written = tomllib.loads(result.scenario)
    table = written["problem"]
    if _came_from_python(table.get("test")):
        del table["test"]
    for keyword, key, given in (("problem", "kind", problem), ("data", "data", data)):
        if given is not None:
            table[key] = given
        elif _came_from_python(table[key]):
            raise InputError(f"this run's {keyword} came from Python; give it again as {keyword}=")
    keys = ProblemTable.model_validate(table).relative_to(result.folder or Path())
    built = build_problem(keys, result.nodes, written["seed"])
    if built.kind != TORCH:
        raise InputError(f"this run trained no PyTorch module, but {built.description}")
    x = np.nanmean(result.x, axis=0) if x is None else np.asarray(x, np.float64)
    if x.shape != (built.dimension,):
        raise InputError(f"the module has {built.dimension:,} parameters; x has shape {x.shape}")
    loss: Any = built.whole.loss
    return loss.module_at(x)


def _came_from_python(value: object) -> bool:
    """Without a folder, a result's scenario only mentions such things: "<tuple from Python>"."""
    return isinstance(value, str) and value.endswith(" from Python>")
