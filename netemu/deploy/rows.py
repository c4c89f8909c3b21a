"""Agents whose rows stay on their own hosts."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import NoReturn

import numpy as np

from netemu.deploy.hosts import AgentEntry
from netemu.driver import Bundle
from netemu.engines.bundle_file import AgentFile
from netemu.errors import InputError
from netemu.objectives import Objective
from netemu.paths import user_path
from netemu.plan.plan import Plan
from netemu.problems.build import build_objective
from netemu.problems.defaults import with_defaults
from netemu.problems.kinds import AGENT_FUNCTION, find_kind
from netemu.problems.rows import all_rows, own_rows, require_local_reading
from netemu.scenario.problem import ProblemTable
from netemu.transport.messages import Ready
from netemu.vectors import Vector

_SAME_ROWS = 1e-5  # of f_i; float32 sums on another processor differ by less


@dataclass(frozen=True)
class ObjectiveOnHost:
    """It stands in a bundle for the objective, and makes the real one on the host.

    `expected` is f_i at a fixed point, where the observer measures the run against the same rows.
    `rows` are those on all hosts, and `own_rows` this one's, if the hosts file gives them.
    `columns` are the names of the planner's, which the file may have in any order.
    """

    table: ProblemTable
    path: str
    agents: int
    rows: int
    seed: int
    x0: Vector
    expected: float | None
    own_rows: int | None
    columns: tuple[str, ...]

    def __call__(self, bundle: Bundle) -> Bundle:
        """Read the rows. Raise InputError if they are not the ones that the run expects."""
        path = user_path(self.path)
        data = own_rows(self.table, path, self.columns)
        if data.columns and not self.columns and self.expected is None:
            raise InputError(
                f"{path} names its columns and the scenario's data does not, so nothing shows that "
                "all hosts have them in one order; make problem.data a sample with the same header"
            )
        count = data.training_rows
        if self.own_rows not in (None, count):
            raise InputError(
                f"{path} has {count:,} rows, and the hosts file says {self.own_rows:,}"
            )
        found = build_objective(self.table, data, self.agents, self.rows, self.seed)
        self._check(found, path)
        return replace(bundle, setup=replace(bundle.setup, objective=found), rows_read=count)

    def _check(self, found: Objective, path: Path) -> None:
        if found.x0.shape != self.x0.shape:
            raise InputError(
                f"{path} makes a model of {len(found.x0)} parameters; the run has {len(self.x0)}"
            )
        if self.expected is None:
            return
        if not np.isclose(_fingerprint(found), self.expected, rtol=_SAME_ROWS, atol=0):
            raise InputError(
                f"{path} does not hold this agent's share of the scenario's data; "
                "if that data is only a sample, give `rows` in the hosts file"
            )

    def sampler(self, rng: np.random.Generator) -> NoReturn:
        """Never called: the real objective takes this one's place before the node starts."""
        raise AssertionError("the rows have not been read")


class RowCount:
    """Checks the hosts file's count of all `rows` against those that so many `agents` have read."""

    def __init__(self, rows: int, agents: int) -> None:
        self._rows = rows
        self._agents = agents
        self._read: dict[int, int] = {}

    def objection(self, ready: Ready) -> str | None:
        """Take one node's count. Return what is wrong, as soon as that is certain."""
        self._read[ready.agent] = ready.rows or 0
        read, all_came = sum(self._read.values()), len(self._read) == self._agents
        if read == self._rows if all_came else read < self._rows:
            return None
        found = f"{read}" if all_came else f"more than {read}"
        return f"the hosts file says rows = {self._rows}, and the hosts have {found}; correct it"


def sample_columns(plan: Plan) -> tuple[str, ...]:
    """The names of the columns of the scenario's data. It has none unless it is a table."""
    table = plan.scenario.problem
    kind = find_kind(table.kind)
    return all_rows(with_defaults(table, kind), kind, plan.graph.names, plan.scenario.seed).columns


def without_rows(
    file: AgentFile, plan: Plan, host: AgentEntry, rows: int | None, columns: tuple[str, ...]
) -> AgentFile:
    """`rows` is the number on all hosts, if the plan's are only a sample."""
    assert host.data
    bundle, problem = file.bundle, plan.problem
    own = ObjectiveOnHost(
        _table(plan),
        host.data,
        len(plan.bundles),
        rows or len(problem.whole.loss),
        plan.scenario.seed,
        np.zeros(problem.dimension),
        None if rows else _fingerprint(problem.objectives[bundle.setup.id]),
        host.rows,
        columns,
    )
    bundle = replace(bundle, setup=replace(bundle.setup, objective=own))
    return replace(file, bundle=bundle, with_rows=own)


def _table(plan: Plan) -> ProblemTable:
    """It names no file of this machine, and knows the other agents' width and classes."""
    table = plan.scenario.problem
    require_local_reading(table)
    kind = find_kind(table.kind)
    if kind.family == AGENT_FUNCTION:
        raise InputError(f"--hosts gives data, but {kind.name} takes (x, agent) and reads none")
    width = plan.problem.whole.loss.features.shape[1] - table.intercept
    code = table.kind if kind.code is None else kind.code
    local = {"kind": code, "data": None, "test": None, "rows": None, "dimension": width}
    form = plan.problem.form
    if form and table.classes is None and table.positive is None:
        # Otherwise each host would number the labels that it happens to have.
        local["classes"] = form.classes
    return table.model_copy(update=local)


def _fingerprint(objective: Objective) -> float:
    """The value at a fixed point."""
    point = np.random.default_rng(0).normal(0, 0.1, (1, len(objective.x0)))
    values, *_ = objective.evaluate(point)
    return float(values[0])
