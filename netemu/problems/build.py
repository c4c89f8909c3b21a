"""From the [problem] table to the whole `Problem`, or to one agent's `Objective` on its host.

With n agents and m rows in all, f weighs each row by 1/m and f_i by n/m. So f is the mean of the
f_i whatever the split, and both ways of building give an agent the same f_i.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from netemu.data.dataset import Dataset, check_size
from netemu.data.splits import split
from netemu.errors import InputError
from netemu.objectives import Objective, Problem
from netemu.objectives.average import Average
from netemu.objectives.loss import Loss
from netemu.objectives.split import Split
from netemu.problems.checks import require_batches, require_memory, try_out
from netemu.problems.defaults import with_defaults
from netemu.problems.description import describe
from netemu.problems.form import make_form
from netemu.problems.kinds import AGENT_FUNCTION, ROW_FUNCTION, TORCH, Kind, find_kind
from netemu.problems.losses import make_loss
from netemu.problems.operators import is_operator
from netemu.problems.optimum import doubts, read_optimum
from netemu.problems.rows import all_rows
from netemu.problems.streams import Stream
from netemu.scenario.problem import ProblemTable
from netemu.vectors import Vector

__all__ = ["build_objective", "build_problem"]

_FOUND_OPERATOR = (
    "the objective's vector is not the gradient of its value, so it is judged as an operator F, "
    "with ½‖F‖² as the objective; problem.operator settles that either way"
)


def build_problem(table: ProblemTable, names: Sequence[str], seed: int) -> Problem:
    """The problem for the agents of these names, in this order, in the run with this seed."""
    agents = len(names)
    kind = find_kind(table.kind)
    table = with_defaults(table, kind)
    data_seed = table.seed_or(seed)
    data = all_rows(table, kind, names, data_seed)
    parts = split(data, str(table.split), agents, Stream.SPLIT.rng(data_seed))
    loss, x0, scaling = make_loss(kind, table, data, Stream.START.rng(seed))
    require_memory(agents, len(x0))
    test = loss.held_out(data.training_rows) if data.held_out else None
    loss = loss.take(slice(data.training_rows))
    if isinstance(loss, Average):
        loss = _one_vector_each(loss, parts, agents / len(loss))
        parts = Split(np.arange(agents), np.ones(agents, np.int64))
    whole = _objective(table, kind, loss, 1 / len(loss), x0)
    if not kind.built_in:
        sizes = {f"agent {name}": len(rows) for name, rows in zip(names, parts, strict=True)}
        require_batches(kind, whole, sizes)
        try_out(kind, whole, parts[0])
    may_be_operator = table.operator is None and kind.family in (AGENT_FUNCTION, ROW_FUNCTION)
    found_operator = may_be_operator and is_operator(whole, parts[0])
    problem = Problem(
        whole=replace(whole, operator=bool(table.operator) or found_operator),
        parts=parts,
        kind=kind.family,
        convex=_is_convex(table, kind),
        description=describe(table, kind, data, len(x0)),
        test=test,
        form=make_form(table, kind, data, scaling, loss),
        notes=list(data.notes),
    )
    if found_operator:
        problem.notes.append(_FOUND_OPERATOR)
    if table.optimum is not None:
        problem.own_optimum = read_optimum(table.optimum, len(x0))
        try:
            problem.notes += doubts(problem, problem.own_optimum)
        except Exception as error:
            raise kind.failed(error) from error
    return problem


def build_objective(
    table: ProblemTable, data: Dataset, agents: int, rows: int, seed: int
) -> Objective:
    """One agent's f_i from its `own_rows`, given the numbers of agents and rows in all."""
    kind = find_kind(table.kind)
    table = with_defaults(table.model_copy(update={"data": Path(data.name)}), kind)
    loss, x0, _ = make_loss(kind, table, data, Stream.START.rng(seed))
    numbers_its_classes = loss.labels.dtype.kind == "i"
    if numbers_its_classes and table.classes is None and table.positive is None:
        raise InputError(f"{data.name} may not show every class; list them in problem.classes")
    shuffled = Stream.SPLIT.rng(table.seed_or(seed)).permutation(data.training_rows)
    if isinstance(loss, Average):
        loss = _one_vector_each(loss, Split(shuffled, np.array([len(shuffled)])), agents / rows)
        return _objective(table, kind, loss, 1.0, loss.features[0])
    own = _objective(table, kind, loss.take(shuffled), agents / rows, x0)
    require_batches(kind, own, {data.name: len(shuffled)})
    return own


def _one_vector_each(loss: Average, parts: Split, weight: float) -> Average:
    """One vector an agent, such that their mean is the mean of all rows."""
    check_size("the agents' vectors", len(parts), loss.features.shape[1])
    vectors = weight * np.add.reduceat(loss.features[parts.rows], parts.starts)
    return Average(vectors, np.zeros(len(parts)))


def _objective(table: ProblemTable, kind: Kind, loss: Loss, weight: float, x0: Vector) -> Objective:
    make: type[Objective] = Objective
    if kind.family == TORCH:
        from netemu.objectives.pytorch import TorchObjective

        make = TorchObjective
    return make(
        loss,
        weight,
        x0,
        l1=table.l1 or 0,
        l2=table.l2 or 0,
        nonconvex=table.nonconvex or 0,
        batch=None if table.batch == "full" else table.batch,
        noise=table.noise or 0,
    )


def _is_convex(table: ProblemTable, kind: Kind) -> bool:
    if table.nonconvex:
        return False
    return kind.family != "mlp" if kind.built_in else bool(table.convex)
