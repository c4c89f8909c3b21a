"""How a run keeps time: its pacing, its clock, its length, and when it is sampled.

The length is counted as the run goes. What the planner expects of it only spaces the samples.
"""

from dataclasses import dataclass
from enum import StrEnum

from netemu.agent import Pacing
from netemu.units import NEVER

LAST = NEVER  # the mark of the sample that a driver takes as it ends


class Clock(StrEnum):
    """Where a run's time comes from."""

    VIRTUAL = "virtual"  # nothing sleeps, and every engine gives the same bits
    WALL = "wall"  # delays are slept


@dataclass(frozen=True)
class Sampling:
    """The marks at which every driver takes a sample: dense at first, and then evenly spaced.

    A mark is a number of iterations. Under sync pacing an agent is sampled when it has done so
    many. Under async pacing agents differ, so all are sampled at one time, `Timing.time_of(mark)`.

    expected: the iterations that the run is likely to have. Marks go on past it, for ever.
    count: the number of evenly spaced samples that would fill those iterations.
    growth: the largest gap, as a share of the iterations so far.
    slack: the iterations by which a gap may pass that share.
    """

    expected: int
    count: int
    growth: float
    slack: int = 0

    def after(self, mark: int) -> int:
        """The next mark. The first is 0, the end of discovery."""
        # Every agent asks at every sample, and `min` and `max` would take twice as long.
        grown = int(mark * self.growth) + self.slack
        even = (mark if mark > self.expected else self.expected) // self.count
        return mark + ((grown if grown < even else even) or 1)


@dataclass(frozen=True)
class NominalPace:
    """An agent at nominal speed under async pacing: `iterations` of them take one `period`.

    `iterations` is 1, unless the protocol takes local steps. `lead` is how much longer than the
    others the first iteration takes.
    """

    period: int
    iterations: int = 1
    lead: int = 0

    def end_of(self, iteration: int) -> int:
        """The time after T₀ at which this iteration ends."""
        return max(self.lead + iteration * self.period // self.iterations, 1)


@dataclass(frozen=True)
class Timing:
    """The same for every driver of a run. Times are in nanoseconds.

    compute: the time that one gradient takes.
    window: how long an agent listens in each exchange, under async pacing.
    start: T₀, under async pacing.
    iterations, duration: the run ends when the fastest agent has done so many, or so long after
        T₀, whichever comes first. The one that does not apply is NEVER.
    """

    pacing: Pacing
    clock: Clock
    compute: int
    window: int
    pace: NominalPace
    start: int
    iterations: int
    duration: int
    sampling: Sampling

    @property
    def survives_crashes(self) -> bool:
        """Whether the run goes on without a process or a frame. Any other needs every one."""
        return self.clock is Clock.WALL and self.pacing is Pacing.ASYNC

    @property
    def stop(self) -> int:
        """Under async pacing, the time at which `duration` is over, or NEVER."""
        return min(self.start + self.duration, NEVER)

    def time_of(self, mark: int) -> int:
        """Under async pacing, when the sample with this mark is taken."""
        return self.start + (self.pace.end_of(mark) if mark else 0)
