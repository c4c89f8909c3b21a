"""Trying steps on a stand-in: the real protocol and network, on one-dimensional quadratics.

Each agent's quadratic has that agent's curvature, along a stiff and along a soft direction. A step
is folded into the curvature, so a protocol that treats coordinates alone tries many in one run.
"""

import math
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from statistics import fmean
from typing import NamedTuple

import numpy as np

from netemu.agent import Pacing, Steps
from netemu.driver import Sampling
from netemu.driver.reports import Ended, Report, Sample
from netemu.driver.timing import LAST
from netemu.engines.sim import simulate
from netemu.errors import InputError
from netemu.network import LinkModel
from netemu.plan.draft import Draft
from netemu.plan.network import Network
from netemu.plan.rehearsal import Rehearsal
from netemu.vectors import Vector
from netemu.weights import Map

_SAMPLES = 24
_SHORTEST = 160  # iterations
_CHEAP = 40_000  # iterations of all agents together
_SETTLED = 1e-5
_GOAL = 1e-7
_SPIKE = 1e5  # the most that the error may grow on the way
_NEAR = 3.0  # where the start is about 1 from the optimum
_CLIPPED = 1e12  # so that a step that blows up does not end the run for the others
_MOST_COLUMNS = 256


class Outcome(NamedTuple):
    """The fall in log error an iteration: `rate` in the slower direction, and in the `soft` one."""

    stable: bool
    rate: float
    soft: float


@dataclass(frozen=True)
class _Quadratic:
    """Beyond _NEAR it keeps only the share `far` of its curvature, as a logistic loss flattens."""

    curvature: Vector
    far: float
    centre: float
    x0: Vector

    def sampler(self, rng: np.random.Generator) -> Callable[[Vector], Vector]:
        inner, outer = self.curvature * (1 - self.far), self.curvature * self.far

        def gradient(x: Vector) -> Vector:
            away = np.minimum(np.maximum(x - self.centre, -_CLIPPED), _CLIPPED)
            return outer * away + inner * np.minimum(np.maximum(away, -_NEAR), _NEAR)

        return gradient


class StandIn:
    def __init__(
        self, draft: Draft, network: Network, stiff: Vector, soft: Vector, far: float
    ) -> None:
        timing = draft.timing
        period = None if draft.pacing is Pacing.SYNC else timing.rhythm.period
        models = {m: _sizeless(m, draft.rehearsal, period) for m in network.distinct_models}
        network = replace(network, models={e: models[m] for e, m in network.models.items()})
        self._iterations = _horizon(network, draft.rehearsal, period, draft.expected_iterations)
        # No step mends what recovery "none" does, and its damage is best seen at the usual step.
        links = draft.scenario.links
        recovery = "sums" if links.recovery == "none" else links.recovery
        scenario = draft.scenario.model_copy(
            update={
                "iterations": self._iterations,
                "duration": None,
                "clock": "virtual",
                "trace": False,
                "agents": draft.scenario.agents.model_copy(update={"window": timing.window}),
                "links": links.model_copy(update={"inject": True, "recovery": recovery}),
            }
        )
        self._draft = replace(draft, scenario=scenario, network=network)
        self._sampling = Sampling(self._iterations, _SAMPLES, growth=self._iterations)
        self._far = far
        self._curvatures = np.column_stack([stiff, soft])
        spread = np.random.default_rng(0).standard_normal(len(stiff))
        self._centres = 1 + 0.3 * (spread - spread.mean())

    def together(self, steps: Sequence[float]) -> list[Outcome]:
        errors = self._errors(np.hstack([step * self._curvatures for step in steps]))
        return [self._judge(errors[:, 2 * j : 2 * j + 2]) for j in range(len(steps))]

    def alone(self, step: float, dimension: int) -> Outcome:
        """One step, with as many coordinates as the real problem, for a protocol that ties them."""
        columns = np.arange(min(max(dimension, 2), _MOST_COLUMNS)) % 2
        errors = self._errors(self._curvatures[:, columns], step)
        return self._judge(np.column_stack([errors[:, columns == c].max(1) for c in (0, 1)]))

    def _errors(self, curvatures: Vector, step: float = 1.0) -> Vector:
        """For each sample and coordinate, the agents' root mean square error."""
        size, columns = curvatures.shape
        optimum = self._centres @ curvatures / curvatures.sum(0)
        squares = np.zeros((_SAMPLES + 1, columns))
        every = max(self._iterations // _SAMPLES, 1)

        def hear(report: Report) -> None:
            if isinstance(report, Sample) and report.x and (report.mark != 1 or every == 1):
                place = _SAMPLES if report.mark == LAST else report.mark // every
                if place < _SAMPLES or report.mark == LAST:
                    squares[place] += (np.frombuffer(report.x) - optimum) ** 2
            elif isinstance(report, Ended) and report.how == "failed":
                raise InputError(
                    f"{self._draft.method.protocol.name} failed while steps were being tried "
                    f"({report.cause}); give a --step to see it fail in a run"
                )
            elif isinstance(report, Ended) and report.how == "diverged":
                squares[:] = math.inf

        start = np.zeros(columns)
        agents = [
            _Quadratic(h, self._far, c, start)
            for h, c in zip(curvatures, self._centres, strict=True)
        ]
        names = list(map(str, range(size)))
        with redirect_stdout(None):
            simulate(self._draft.bundles(names, agents, Steps(step), self._sampling), hear)
        errors: Vector = np.sqrt(squares / size)
        return errors

    def _judge(self, errors: Vector) -> Outcome:
        rates = [_rate(column) * (len(column) - 1) / self._iterations for column in errors.T]
        return Outcome(min(rates) > -math.inf, min(rates), rates[1])


def _rate(errors: Vector) -> float:
    """The mean fall in log error a sample, on the way to _GOAL; minus infinity if unstable."""
    # The worst error from each sample on, so that a swing through zero is no arrival.
    envelope = np.maximum.accumulate(errors[::-1])[::-1]
    start, quarter = errors[0], len(errors) // 4
    if envelope[-1] < _GOAL and envelope[0] < _SPIKE:
        arrival = max(int((envelope >= _GOAL).sum()), 1)
        return math.log(start / max(envelope[arrival], 1e-16)) / arrival
    earlier, last = errors[-2 * quarter : -quarter].max(), envelope[-quarter]
    if not (envelope[0] < _SPIKE and last < min(1.2 * earlier, max(1.5 * start, 0.8 * earlier))):
        return -math.inf
    # What a spike cost at first is paid once, so the rest of the way goes at the latest pace.
    elapsed, pace = len(errors) - quarter, math.log(earlier / last) / quarter
    rest = max(math.log(last / _GOAL), 0) / pace if pace > 0 else math.inf
    return max(math.log(start / last) / elapsed, math.log(start / _GOAL) / (elapsed + rest))


def _sizeless(model: LinkModel, rhythm: Rehearsal, period: int | None) -> LinkModel:
    """A link that treats the stand-in's messages as `model` treats the real ones."""
    sending, delivery = model.transmission(rhythm.size), 1 - model.loss_of(rhythm.size)
    if period and sending * rhythm.exchanges > period:  # its queue is always full
        delivery *= period / (sending * rhythm.exchanges)
        sending *= model.queue
    loss = min(1 - delivery, 0.99)
    return replace(model, latency=model.latency + sending, loss=loss, mtu=None, bandwidth=None)


def _horizon(network: Network, rhythm: Rehearsal, period: int | None, iterations: int) -> int:
    """Enough iterations for an instability to show, but about no more than the run has."""
    models, size = list(network.models.values()) or [LinkModel()], network.map.size
    shortest = min(max(_CHEAP // size, _SHORTEST // 4), _SHORTEST)
    longest = max(iterations, shortest)
    if network.map.two_way:  # there it grows between neighbours, and not on its way round
        longest = min(longest, max(8 * _CHEAP // size, shortest))
    slowest = max((fault.factor for fault in network.faults), default=1)
    staleness = 1 + fmean(model.latency // period for model in models) if period else 1
    effort = min(slowest, 4) / fmean(1 - model.loss for model in models)
    effort /= max(rhythm.exchanges // 2, 1)
    return min(int(max(_settling(network.map, longest) * effort, shortest) * staleness), longest)


def _settling(found: Map, most: int) -> int:
    """The steps that a disturbance takes to die away under A."""
    row = np.random.default_rng(0).standard_normal(found.size)
    row -= row.mean()
    floor = _SETTLED * np.abs(row).sum()
    steps = 0
    while steps < most and np.abs(row).sum() > floor:
        row = found.times_a(row)
        steps += 1
    return steps
