"""The loss that each kind of problem makes of a data set, and where its x starts."""

import numpy as np

from netemu.data import features, labels
from netemu.data.dataset import Dataset, Labels
from netemu.errors import InputError
from netemu.objectives.average import Average
from netemu.objectives.custom import AgentFunction, RowFunction
from netemu.objectives.linear import LeastSquares, Logistic
from netemu.objectives.loss import Loss
from netemu.objectives.mlp import Mlp
from netemu.problems.checks import require_parameters
from netemu.problems.kinds import AGENT_FUNCTION, TORCH, Kind
from netemu.scenario.problem import ProblemTable
from netemu.vectors import Rows, Vector


def make_loss(
    kind: Kind, table: ProblemTable, data: Dataset, rng: np.random.Generator
) -> tuple[Loss, Vector, features.Scaling]:
    """The loss over all the rows, test rows included; x0; and how the rows were scaled."""
    if kind.family == AGENT_FUNCTION:
        agents = np.arange(data.training_rows)
        function = AgentFunction(data.features, agents, kind.code, bool(table.operator))
        return function, _zeros(table.parameters or 0), features.Scaling()
    dtype = np.float32 if kind.family in ("mlp", TORCH) else np.float64
    rows, scaling = features.prepared(
        data, dtype, standardize=table.standardize, intercept=table.intercept
    )
    return *_loss_of_rows(kind, table, data, rows, rng), scaling


def _loss_of_rows(
    kind: Kind, table: ProblemTable, data: Dataset, rows: Rows, rng: np.random.Generator
) -> tuple[Loss, Vector]:
    columns = rows.shape[1]
    if kind.family == "average":
        rows = features.dense(data.name, rows)
        return Average(rows, np.zeros(len(rows))), _zeros(columns)
    if kind.family == "least-squares":
        return LeastSquares(rows, _targets(table, data)), _zeros(columns)
    if kind.family == "logistic":
        signs = labels.signs(data, table.classes, table.positive)
        return Logistic.of(rows, signs), _zeros(columns)
    if kind.family == "mlp":
        indices, classes = _classes(table, data)
        network = Mlp(rows, indices, (columns, *(table.hidden or ()), classes))
        require_parameters(network.dimension)
        return network, network.draw(rng)
    if kind.family == TORCH:
        return _torch_loss(kind, table, data, rows, rng)
    loss = RowFunction(rows, _targets(table, data), kind.code, bool(table.operator))
    return loss, _zeros(table.parameters or columns)


def _targets(table: ProblemTable, data: Dataset) -> Vector:
    """The labels as real numbers."""
    if table.positive is not None:
        return labels.signs(data, table.classes, table.positive)
    if table.classes is not None:
        indices, _ = labels.class_indices(data, table.classes)
        return indices.astype(np.float64)
    return labels.targets(data)


def _classes(table: ProblemTable, data: Dataset) -> tuple[Labels, int]:
    """The labels as indices from 0, and the number of classes."""
    if table.positive is not None:
        return (_targets(table, data) > 0).astype(np.int64), 2
    return labels.class_indices(data, table.classes)


def _torch_loss(
    kind: Kind, table: ProblemTable, data: Dataset, rows: Rows, rng: np.random.Generator
) -> tuple[Loss, Vector]:
    try:
        from netemu.objectives.pytorch import TorchLoss
        from netemu.objectives.torch_model import Model

        model = Model.of(kind.code, rows[:2], int(rng.integers(2**63)))
        x0 = model.start()
    except Exception as error:
        raise kind.failed(error) from error
    require_parameters(len(x0))
    if model.outputs == 1:
        return TorchLoss(rows, _targets(table, data), model), x0
    indices, classes = _classes(table, data)
    if model.outputs < classes:
        raise InputError(
            f"{kind.name} has {model.outputs} outputs for {classes} classes; give it one each"
        )
    return TorchLoss(rows, indices, model), x0


def _zeros(parameters: int) -> Vector:
    require_parameters(parameters)
    return np.zeros(parameters)
