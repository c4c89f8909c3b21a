"""Agents whose rows stay on their own hosts."""

from dataclasses import dataclass, replace
from typing import NoReturn

import numpy as np

from netemu.engines.bundle_file import AgentFile
from netemu.errors import InputError
from netemu.objectives import Objective
from netemu.paths import user_path
from netemu.plan.plan import Plan
from netemu.problems.build import build_objective
from netemu.problems.kinds import AGENT_FUNCTION, find_kind
from netemu.problems.rows import require_local_reading
from netemu.scenario.problem import ProblemTable
from netemu.vectors import Vector

_SAME_ROWS = 1e-5  # of f_i; float32 sums on another processor differ by less


@dataclass(frozen=True)
class ObjectiveOnHost:
    """It stands in a bundle for the objective, and makes the real one on the host.

    `expected` is f_i at a fixed point, where the observer measures the run against the same rows.
    """

    table: ProblemTable
    path: str
    agents: int
    rows: int
    seed: int
    x0: Vector
    expected: float | None

    def __call__(self) -> Objective:
        """Read the rows. Raise InputError if they are not the ones that the run expects."""
        path = user_path(self.path)
        found = build_objective(self.table, path, self.agents, self.rows, self.seed)
        if found.x0.shape != self.x0.shape:
            raise InputError(
                f"{path} makes a model of {len(found.x0)} parameters; the run has {len(self.x0)}"
            )
        if self.expected is None:
            return found
        if not np.isclose(_fingerprint(found), self.expected, rtol=_SAME_ROWS, atol=0):
            raise InputError(
                f"{path} does not hold this agent's share of the scenario's data; "
                "if that data is only a sample, give `rows` in the hosts file"
            )
        return found

    def sampler(self, rng: np.random.Generator) -> NoReturn:
        """Never called: the real objective takes this one's place before the node starts."""
        raise AssertionError("the rows have not been read")


def without_rows(file: AgentFile, plan: Plan, path: str, rows: int | None) -> AgentFile:
    """`rows` is the number on all hosts, if the plan's are only a sample."""
    bundle, problem = file.bundle, plan.problem
    own = ObjectiveOnHost(
        _table(plan),
        path,
        len(plan.bundles),
        rows or len(problem.whole.loss),
        plan.scenario.seed,
        np.zeros(problem.dimension),
        None if rows else _fingerprint(problem.objectives[bundle.setup.id]),
    )
    bundle = replace(bundle, setup=replace(bundle.setup, objective=own))
    return replace(file, bundle=bundle, read_objective=own)


def _table(plan: Plan) -> ProblemTable:
    """It names no file of this machine, and knows how wide the other agents' rows are."""
    table = plan.scenario.problem
    require_local_reading(table)
    kind = find_kind(table.kind)
    if kind.family == AGENT_FUNCTION:
        raise InputError(f"--hosts gives data, but {kind.name} takes (x, agent) and reads none")
    width = plan.problem.whole.loss.features.shape[1] - table.intercept
    code = table.kind if kind.code is None else kind.code
    return table.model_copy(
        update={"kind": code, "data": None, "test": None, "rows": None, "dimension": width}
    )


def _fingerprint(objective: Objective) -> float:
    """The value at a fixed point."""
    point = np.random.default_rng(0).normal(0, 0.1, (1, len(objective.x0)))
    values, *_ = objective.evaluate(point)
    return float(values[0])
