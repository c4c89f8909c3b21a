"""The defaults of the [problem] table that depend on the kind and on the data."""

from typing import Any

from netemu.data.load import comes_in_parts
from netemu.errors import InputError
from netemu.problems.kinds import AGENT_FUNCTION, ROW_FUNCTION, Kind
from netemu.scenario.problem import ProblemTable

_PAPER_DATA = "paper-synthetic"  # it brings the settings of the row-only paper's experiments


def is_synthetic(table: ProblemTable) -> bool:
    """Whether the rows are drawn from the seed, and not read."""
    return isinstance(table.data, str) and table.data in ("synthetic", _PAPER_DATA)


def with_defaults(table: ProblemTable, kind: Kind) -> ProblemTable:
    """The table with a value for each key that matters to its kind. Doing it twice is harmless."""
    _refuse_mismatches(table, kind)
    unset = {k: v for k, v in _defaults(table, kind).items() if getattr(table, k) is None}
    return table.model_copy(update=unset | _forced(kind))


def _defaults(table: ProblemTable, kind: Kind) -> dict[str, Any]:
    synthetic = is_synthetic(table)
    defaults: dict[str, Any] = {"l2": 0.0, "nonconvex": 0.0, "noise": 0.0, "split": "iid"}
    if synthetic or kind.family == "average" or comes_in_parts(table.data):
        defaults["split"] = "order"
    if kind.family in ("least-squares", "logistic"):
        defaults["l2"] = 0.01
    if kind.family == "mlp":
        defaults["hidden"] = [64, 32, 16]
    if synthetic and table.data == _PAPER_DATA:
        defaults |= _paper_settings(kind)
    if kind.family == AGENT_FUNCTION:
        defaults["parameters"] = table.dimension
    elif synthetic:
        defaults |= {"dimension": 10, "rows": _synthetic_rows(table, kind)}
    return defaults


def _paper_settings(kind: Kind) -> dict[str, float]:
    settings = {"l2": 0.0}
    if kind.family == "logistic":
        settings["nonconvex"] = 0.001
    if kind.family != "average":
        settings["noise"] = 0.001
    return settings


def _synthetic_rows(table: ProblemTable, kind: Kind) -> int:
    if kind.family == "average":
        return 1
    return 20 if table.data == _PAPER_DATA else 50


def _forced(kind: Kind) -> dict[str, Any]:
    """Keys that mean nothing to this kind are overridden, so that a sweep can vary the kind."""
    if kind.family == "average":
        return {"l1": None, "l2": 0.0, "nonconvex": 0.0, "batch": "full"}
    if kind.family == AGENT_FUNCTION:
        return {"split": "order", "batch": "full"}
    return {}


def _refuse_mismatches(table: ProblemTable, kind: Kind) -> None:
    if kind.family == AGENT_FUNCTION and not is_synthetic(table):
        raise InputError(
            f"{kind.name} takes (x, agent) and reads no data; make it a function of "
            "(x, features, labels), or leave out problem.data"
        )
    if kind.family == AGENT_FUNCTION and table.parameters is None and table.dimension is None:
        raise InputError(f"{kind.name} takes (x, agent); set problem.parameters to the length of x")
    if table.operator and kind.family not in (AGENT_FUNCTION, ROW_FUNCTION):
        raise InputError(f"problem.operator is for a function of your own; {kind.name} is a loss")
    if table.rows is not None and not is_synthetic(table):
        raise InputError("problem.rows is the size of synthetic data; leave it out for other data")
