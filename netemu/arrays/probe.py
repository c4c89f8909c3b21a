"""Whether a user's protocol is right when stacked: it is run both ways, and the results compared.

The trial is on a few agents with a made-up problem of the real dimension, so it costs the same on
any network. It runs at many scales, to set off any threshold, such as that of a clipped gradient.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import redirect_stdout
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from netemu.agent import Pacing, Steps
from netemu.agent.work import sampling_stream
from netemu.arrays.run import run_stacked
from netemu.driver import Report, Sampling
from netemu.driver.network_sample import NetworkSample
from netemu.driver.reports import Ended, Sample
from netemu.engines.sim import simulate
from netemu.network import LinkModel
from netemu.objectives import Objective, Problem
from netemu.objectives.linear import LeastSquares
from netemu.objectives.split import Split
from netemu.objectives.stacked import StackedObjective
from netemu.plan.draft import Draft
from netemu.plan.links import LinkModels
from netemu.plan.network import Network
from netemu.topology.graph import make_map
from netemu.vectors import Vector

_CHORDS = [(0, 2), (0, 3)]  # across a path, so that degrees differ
_AGENTS, _ROWS = 5, 3
_SCALES, _ITERATIONS = (1.0, 1e-6, 1e6), 60
# A threshold shows only while it lies between one agent's norm and all theirs, twice as much.
_FINE_SCALES, _FEW_ITERATIONS = [2.0**power for power in range(-24, 16)], 2
_STEP = 0.02  # the made-up curvatures are about 1
_ROUNDING = 1e-7  # of the iterates, with room for a protocol that magnifies it


@dataclass
class _Iterates:
    """Those of one run, by mark, and what made it fail.

    logged: for each mark and name, the mean over the agents.
    """

    agents: int
    dimension: int
    at: dict[int, Vector] = field(default_factory=dict)
    logged: dict[tuple[int, str], float] = field(default_factory=lambda: defaultdict(float))
    failure: str = ""
    stopping: bool = False

    def began(self, pids: object) -> None:
        pass

    def hear(self, report: Report) -> None:
        if isinstance(report, Sample) and report.x:
            rows = self.at.setdefault(report.mark, np.full((self.agents, self.dimension), np.nan))
            rows[report.agent] = np.frombuffer(report.x)
            for name, value in (report.logged or {}).items():
                self.logged[report.mark, name] += value / self.agents
        elif isinstance(report, Ended) and report.how == "failed":
            self.failure = self.failure or report.cause

    def hear_all(self, sample: NetworkSample) -> None:
        self.at[sample.mark] = sample.x
        for name, mean in (sample.logged or {}).items():
            self.logged[sample.mark, name] = mean


def mistake_when_stacked(draft: Draft, dimension: int) -> str | None:
    """What goes wrong when the draft's protocol is stacked. The built-in ones are tested."""
    protocol = draft.method.protocol
    if draft.method.is_built_in:
        return None
    # A square x would hide a mix-up of its axes, such as len(x) for the dimension.
    agents = _AGENTS + 1 if dimension == _AGENTS else _AGENTS
    for scales, iterations in ((_SCALES, _ITERATIONS), (_FINE_SCALES, _FEW_ITERATIONS)):
        small = _shrunk(draft, agents, iterations)
        for scale in scales:
            mistake = _compare(small, _made_up(agents, dimension, scale), iterations)
            if mistake:
                return f"{protocol.name} is declared with stacks=True, but {mistake}"
    return None


def _shrunk(draft: Draft, agents: int, iterations: int) -> Draft:
    links = np.array([*pairwise(range(agents)), *_CHORDS])
    edges = make_map(agents, *np.vstack([links, links[:, ::-1]]).T)
    length = {"iterations": iterations, "duration": None, "stop_at_target": False}
    return replace(
        draft,
        scenario=draft.scenario.model_copy(update=length),
        network=Network(edges, LinkModels(edges, LinkModel(), {})),
        method=replace(draft.method, partners=None, cycle=None),
        pacing=Pacing.SYNC,
    )


def _made_up(agents: int, dimension: int, scale: float) -> Problem:
    rng, rows = np.random.default_rng(0), agents * _ROWS
    features = rng.normal(0, dimension**-0.5, (rows, dimension))
    loss = LeastSquares(features, rng.normal(0, scale, rows))
    whole = Objective(loss, 1 / rows, rng.normal(0, scale, dimension), l2=0.1, l1=0.01 * scale)
    return Problem(whole, Split(np.arange(rows), np.full(agents, _ROWS)), "", True, "")


def _compare(draft: Draft, problem: Problem, iterations: int) -> str | None:
    steps, every_iteration = Steps(_STEP), Sampling(iterations, iterations, growth=1)
    rng = np.random.default_rng(1)
    agents = len(problem.parts)
    starts = problem.whole.x0 * rng.uniform(0, 2, (agents, problem.dimension))
    objectives = [replace(f, x0=x0) for f, x0 in zip(problem.objectives, starts, strict=True)]
    stacked = StackedObjective(problem, partial(sampling_stream, draft.scenario.seed), starts)
    alone, together = _Iterates(agents, problem.dimension), _Iterates(agents, problem.dimension)
    with redirect_stdout(None):
        simulate(draft.bundles([""] * agents, objectives, steps, every_iteration), alone.hear)
        run_stacked(draft, stacked, steps, every_iteration, together)
    if alone.failure:
        return f"that cannot be checked on a made-up problem, where it fails: {alone.failure}"
    if together.failure:
        return f"when stacked it fails: {together.failure}"
    wrong = next(_differences(alone, together), None)
    if wrong is None:
        return None
    return (
        f"when stacked its {wrong.what} is wrong from iteration {min(wrong.mark, iterations)} "
        "(a sum, a norm or an index must go along the last axis)"
    )


class _Difference(NamedTuple):
    what: str
    mark: int


def _differences(alone: _Iterates, together: _Iterates) -> Iterator[_Difference]:
    for mark, expected in sorted(alone.at.items()):
        gap = np.abs(together.at.get(mark, np.inf) - expected).max()
        if gap > _ROUNDING * np.abs(expected).max():
            yield _Difference("x", mark)
    # What is logged may be a difference that is all rounding, so the scale is no less than x's.
    scales: dict[str, float] = defaultdict(float)
    for (mark, name), mean in sorted(alone.logged.items()):
        scales[name] = max(scales[name], abs(mean), np.abs(alone.at[mark]).max())
        if abs(together.logged[mark, name] - mean) > _ROUNDING * scales[name]:
            yield _Difference(f"logged {name}", mark)
