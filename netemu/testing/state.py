"""The whole network at one moment of a run, as an invariant sees it."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from netemu.driver.reports import EpochBegan, Report, Sample
from netemu.metrics.measures import Snapshot, part_states
from netemu.metrics.part import PartState
from netemu.plan.plan import Plan
from netemu.units import SECOND
from netemu.vectors import Vector


class NotLogged(KeyError):
    """No living agent has logged this name so far."""


class _Logged(dict[str, Vector]):
    def __missing__(self, name: str) -> Vector:
        raise NotLogged(name)


class State:
    """Every array has one row for each of `nodes`.

    Attributes:
        nodes: The agents' names.
        time: Emulated seconds since the end of discovery, as a fault's `at` counts them.
        iteration: That of the fastest agent.
        x: Each agent's latest x, or NaN while it is crashed.
        epochs: How many epochs each agent has begun.
        previous: The state before this one, or None for the first.
    """

    def __init__(
        self, plan: Plan, samples: Sequence[Sample], epochs: Sequence[int], elapsed: int
    ) -> None:
        self.nodes = list(plan.graph.names)
        self.time = elapsed / SECOND
        self.iteration = max(sample.iterations for sample in samples)
        self.x: Vector = np.full((len(samples), plan.problem.dimension), np.nan)
        for sample in samples:
            if sample.x is not None:
                self.x[sample.agent] = np.frombuffer(sample.x)
        self.epochs = np.array(epochs)
        self.previous: State | None = None
        self._plan = plan
        self._samples = samples
        self._elapsed = elapsed

    @property
    def alive(self) -> NDArray[np.bool_]:
        """Whether each agent has an x: it is not crashed."""
        return np.array([sample.x is not None for sample in self._samples])

    @cached_property
    def logged(self) -> Mapping[str, Vector]:
        """Each agent's latest `node.log` of a name: NaN if it has none, or is crashed.

        An invariant that reads a name before any agent has logged it is passed over for this state.
        """
        logged = _Logged()
        for sample in self._samples:
            if sample.logged and sample.x is not None:
                for name, value in sample.logged.items():
                    logged.setdefault(name, np.full(len(self.nodes), np.nan))[sample.agent] = value
        return logged

    @cached_property
    def distance(self) -> Vector:
        """From each agent's x to the optimum of its part, or NaN where there is none."""
        distance = np.full(len(self.nodes), np.nan)
        for part in self.parts:
            if part.optimum is not None:
                distance[part.agents] = np.linalg.norm(self.x[part.agents] - part.optimum, axis=1)
        return distance

    @cached_property
    def parts(self) -> list[PartState]:
        """The groups that the lasting faults so far have left. Each has `agents` and `optimum`."""
        groups = self._plan.parts(self._elapsed, self._plan.horizon)
        return part_states(self._plan.problem, Snapshot(self.x, groups))


class States:
    """Joins the drivers' reports into states. It needs every sample, as the virtual clock gives."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._epochs: Counter[int] = Counter()
        self._waiting: dict[int, dict[int, tuple[Sample, int]]] = defaultdict(dict)  # by mark
        self._start: int | None = None
        self._latest: State | None = None

    def add(self, report: Report) -> State | None:
        """The state that this report completes, if it does."""
        if isinstance(report, EpochBegan):
            self._epochs[report.agent] += 1
        if not isinstance(report, Sample):
            return None
        joined = self._waiting[report.mark]
        joined[report.agent] = report, self._epochs[report.agent]
        if len(joined) < self._plan.size:
            return None
        del self._waiting[report.mark]
        samples, epochs = zip(*(joined[agent] for agent in sorted(joined)), strict=True)
        time = max(sample.time for sample in samples)
        if self._start is None:
            self._start = time
        state = State(self._plan, samples, epochs, time - self._start)
        if self._latest:
            self._latest.previous = None  # or a long run would keep them all
        state.previous, self._latest = self._latest, state
        return state
