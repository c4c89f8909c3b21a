"""What `problem.kind` names, and the loss that it makes of a data set."""

import inspect
from dataclasses import dataclass
from typing import Any

import numpy as np

from netemu import limits
from netemu.data import features, labels
from netemu.data.dataset import Dataset, Labels, Rows
from netemu.errors import InputError, suggest
from netemu.objectives import KINDS
from netemu.objectives.average import Average
from netemu.objectives.custom import AgentFunction, RowFunction
from netemu.objectives.linear import LeastSquares, Logistic
from netemu.objectives.loss import Loss
from netemu.objectives.mlp import Mlp
from netemu.scenario.code import is_code, load_code
from netemu.scenario.problem import ProblemTable
from netemu.vectors import Vector

TORCH, ROW_FUNCTION, AGENT_FUNCTION = "torch", "row function", "agent function"


@dataclass(frozen=True)
class Kind:
    name: str
    family: str  # one of KINDS, or one of the three forms of users' code
    code: Any = None

    def failed(self, error: Exception) -> InputError:
        reason = " ".join(str(error).split())
        return InputError(f"the objective {self.name} failed: {type(error).__name__}: {reason}")


def find_kind(spec: Any) -> Kind:
    if isinstance(spec, str) and not is_code(spec):
        if spec not in KINDS:
            choices = [*KINDS, "file.py:function"]
            raise InputError(f"unknown problem {spec!r}; {suggest(spec, choices)}")
        return Kind(spec, spec)
    code = load_code(spec) if isinstance(spec, str) else spec
    name = getattr(code, "__name__", type(code).__name__)
    if hasattr(code, "named_parameters") and not isinstance(code, type):
        return Kind(name, TORCH, code)
    for family, count in ((TORCH, 0), (AGENT_FUNCTION, 2), (ROW_FUNCTION, 3)):
        if _takes(code, count):
            return Kind(name, family, code)
    raise InputError(
        f"{name} is not an objective; write a function of (x, features, labels) or of (x, agent) "
        "that returns (value, gradient), or give a PyTorch module"
    )


def _takes(code: Any, arguments: int) -> bool:
    try:
        inspect.signature(code).bind(*range(arguments))
    except (TypeError, ValueError):
        return False
    return True


def make_loss(
    kind: Kind, table: ProblemTable, data: Dataset, rng: np.random.Generator
) -> tuple[Loss, Vector]:
    """The loss over all of the data's rows, and x0."""
    if kind.family == AGENT_FUNCTION:
        agents = np.arange(data.training_rows)
        return AgentFunction(data.features, agents, kind.code), _zeros(table.parameters or 0)
    dtype = np.float32 if kind.family in ("mlp", TORCH) else np.float64
    rows = features.prepared(data, dtype, standardize=table.standardize, intercept=table.intercept)
    match kind.family:
        case "average":
            rows = features.dense(data.name, rows)
            return Average(rows, np.zeros(len(rows))), _zeros(rows.shape[1])
        case "least-squares":
            return LeastSquares(rows, _targets(table, data)), _zeros(rows.shape[1])
        case "logistic":
            signs = labels.signs(data, table.classes, table.positive)
            return Logistic.of(rows, signs), _zeros(rows.shape[1])
        case "mlp":
            indices, count = _classes(table, data)
            network = Mlp(rows, indices, (rows.shape[1], *(table.hidden or ()), count))
            _check_dimension(network.dimension)
            return network, network.draw(rng)
        case "torch":
            return _torch_loss(kind, table, data, rows, rng)
    function = RowFunction(rows, _targets(table, data), kind.code)
    return function, _zeros(table.parameters or rows.shape[1])


def _targets(table: ProblemTable, data: Dataset) -> Vector:
    if table.positive is not None:
        return labels.signs(data, table.classes, table.positive)
    if table.classes is not None:
        return labels.class_indices(data, table.classes)[0].astype(np.float64)
    return labels.targets(data)


def _classes(table: ProblemTable, data: Dataset) -> tuple[Labels, int]:
    if table.positive is not None:
        return (_targets(table, data) > 0).astype(np.int64), 2
    return labels.class_indices(data, table.classes)


def _torch_loss(
    kind: Kind, table: ProblemTable, data: Dataset, rows: Rows, rng: np.random.Generator
) -> tuple[Loss, Vector]:
    try:
        from netemu.objectives.pytorch import TorchLoss, settled, start

        module, outputs = settled(kind.code, rows[:2], int(rng.integers(2**63)))
        x0 = start(module)
    except Exception as error:
        raise kind.failed(error) from error
    _check_dimension(len(x0))
    if outputs == 1:
        return TorchLoss(rows, _targets(table, data), module), x0
    indices, count = _classes(table, data)
    if outputs < count:
        raise InputError(f"{kind.name} has {outputs} outputs for {count} classes; give it one each")
    return TorchLoss(rows, indices, module), x0


def _zeros(dimension: int) -> Vector:
    _check_dimension(dimension)
    return np.zeros(dimension)


def _check_dimension(dimension: int) -> None:
    if dimension > limits.DIMENSIONS:
        raise InputError(
            f"the model has {dimension:,} parameters, past the limit of {limits.DIMENSIONS:,}; "
            "use a smaller one"
        )
