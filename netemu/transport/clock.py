"""A node's reading of the run's time, in nanoseconds since the run began.

With an observer, every node is told the run's age. With none, a node counts from its own start,
and moves forward to the time in any frame that is ahead of it, as Lamport's clocks do. So all come
to count from the first that began, whatever their calendars say.
"""

import time

from netemu.errors import BadFrame
from netemu.transport.messages import Start
from netemu.units import MILLISECOND, SECOND

_TRUSTED_SKEW = 250 * MILLISECOND  # a calendar further from the coordinator's has not been set
_FRESH = 60 * SECOND  # how far two calendars may differ, where they alone can show a replay


class RunClock:
    """`stop` is the time at which the run ends.

    began: when the run began: by the observer's calendar, or with none by this host's.
    leapt: how far the clock has moved forward to catch up.
    """

    def __init__(self, start: Start, stop: int) -> None:
        self.began = start.began
        self.leapt = 0
        self._follows_frames = start.unobserved
        self._stop = stop
        self._opened = start.began
        self._origin = time.monotonic_ns() - _elapsed(start)

    def now(self) -> int:
        """It never goes back."""
        return time.monotonic_ns() - self._origin

    def hear(self, sent: int) -> None:
        """A frame that was sent at this time has come, so it is at least that late."""
        ahead = min(sent, self._stop) - self.now()
        if self._follows_frames and ahead > 0:
            self._origin -= ahead
            self.began -= ahead
            self.leapt += ahead

    def check_run(self, began: int, sent: int) -> None:
        """Raise BadFrame if a frame with these times is of another run of the same bundles."""
        if not self._follows_frames:
            if began != self.began:
                raise BadFrame("the datagram is from another run")
        elif abs(began + sent - time.time_ns()) > _FRESH:
            raise BadFrame(f"its sender's clock is over {_FRESH // SECOND} s from this host's")
        elif began + self._stop < self._opened:
            raise BadFrame("the datagram is from a run that had ended when this node began")


def _elapsed(start: Start) -> int:
    """The age of the run. The calendar, if it is right, counts the time in transit too."""
    by_calendar = time.time_ns() - start.began
    if abs(by_calendar - start.elapsed) < _TRUSTED_SKEW:
        return by_calendar
    return start.elapsed
