"""What a run is judged on."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from netemu.metrics.estimate import Estimate
from netemu.metrics.measures import Measures
from netemu.metrics.trend import MetricRows
from netemu.objectives import Problem
from netemu.vectors import Vector

# A map that changed in half of the run's ten slices, and in one of the last two, keeps changing.
_SLICES, _BUSY_SLICES, _LAST_SLICES = 10, 5, 2
_APART = 0.1  # of the distance: agents that only creep along a flat valley agree far better


def error_name(rows: MetricRows) -> str:
    """The measure of a run's error: its distance, or with no known optimum its gradient's norm."""
    return "distance" if rows and rows[-1]["distance"] is not None else "grad_norm"


class LateLink(NamedTuple):
    """A link, by its agents' names, and the share of its messages that came late."""

    sender: str
    receiver: str
    share: float


class WorstPart(NamedTuple):
    """Its agents, its last measures, and the step that it took."""

    agents: list[int]
    measures: Measures
    step: float


@dataclass(frozen=True)
class Evidence:
    """A run that is over. Times are those of its rows.

    estimate: from which all rows but the last come, if a pass over the data is too dear.
    x, parts: where the agents ended, and the groups that they ended in.
    worst: the part with the largest error.
    peak: the largest share of a step that its schedule gives, or 0 if the protocol takes none.
    decay_after: the iteration by which the step has halved, if it decays.
    reduces_variance: the protocol makes the noise of minibatches die away.
    optimum_objective: f(x*), where it is known.
    faults: when a fault began or ended, or an agent died.
    epochs: when an agent began a new epoch, after its first.
    stale_maps: some agent has yet to learn who is in its part.
    ends_in_fault: a fault that is due to end still splits the network, and the curve ignores that.
    undisturbed: no message was lost or late, and there was no fault.
    lost_messages: some message was lost.
    late_link: the link whose messages most often missed their window, if most of them did.
    target_held: whether the last row meets the user's target, or None if there is none.
    """

    problem: Problem
    rows: MetricRows
    estimate: Estimate | None
    x: Vector
    parts: list[list[int]]
    worst: WorstPart
    peak: float
    decay_after: float | None
    reduces_variance: bool
    optimum_objective: float | None
    faults: Sequence[float]
    epochs: Sequence[float]
    stale_maps: bool
    ends_in_fault: bool
    undisturbed: bool
    lost_messages: bool
    late_link: LateLink | None
    target_held: bool | None

    @property
    def error(self) -> str:
        """The name of the measure that is its error."""
        return error_name(self.rows)

    @property
    def measured(self) -> bool:
        """Whether any agent was left to be measured."""
        return bool(self.rows) and self.rows[-1][self.error] is not None

    @property
    def comparable_rows(self) -> MetricRows:
        """Those that make a trend. One exact row after estimates would look like a jump."""
        return self.rows[:-1] if self.estimate and len(self.rows) > 2 else self.rows

    @property
    def floor_sinks(self) -> bool:
        """Whether a decaying step has begun to tell, or all of the noise is being reduced."""
        if self.reduces_variance and not self.problem.objectives[0].noise:
            return True
        return self.decay_after is not None and self.rows[-1]["iteration"] >= self.decay_after

    @property
    def ends_apart(self) -> bool:
        """Whether the agents' disagreement is a good part of their last distance."""
        last = self.rows[-1]
        return bool(last["distance"] and last["consensus_error"] > _APART * last["distance"])

    @property
    def changes(self) -> list[float]:
        """When the network or an agent's view of it changed, in order."""
        end = self.rows[-1]["time"]
        return sorted(time for time in (*self.faults, *self.epochs) if time <= end)

    @property
    def last_change(self) -> float:
        """The last of the `changes`, or else the start."""
        return max(self.changes, default=0.0)

    @property
    def map_keeps_changing(self) -> bool:
        """Whether new epochs came all through the run, so that no calm is in sight."""
        end = self.rows[-1]["time"]
        busy = {int(_SLICES * time / end) for time in self.epochs if 0 < time < end}
        return len(busy) >= _BUSY_SLICES and max(busy) >= _SLICES - _LAST_SLICES

    @cached_property
    def cold_objective(self) -> float:
        """f with no work done, and no warm start: the largest of the parts'."""
        x0, data = self.problem.whole.x0[None], self.estimate or self.problem
        return max(float(data.evaluate(x0, part).values[0]) for part in self.parts)

    @property
    def cold_distance(self) -> float | None:
        """From the same point to the worst part's optimum, where that is known."""
        optimum = self.problem.optimum(self.worst.agents)
        return None if optimum is None else math.dist(self.problem.whole.x0, optimum)
