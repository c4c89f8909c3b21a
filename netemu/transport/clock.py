"""A node's reading of the run's time, in nanoseconds since the run began.

With an observer, every node is told the run's age. With none, a node counts from its own start,
and moves forward to the time in any frame that is ahead of it, as Lamport's clocks do. So all come
to count from the first that began, whatever their calendars say.

So one replayed frame from late in an earlier run would cut the whole run short. Nothing travels
back that could carry a challenge, so a node takes only frames that are dated after its own start.
"""

import time

from netemu.errors import BadFrame
from netemu.transport.messages import Start
from netemu.units import MILLISECOND, SECOND

_TRUSTED_SKEW = 250 * MILLISECOND  # a calendar further from the coordinator's has not been set
_FRESH = 60 * SECOND  # how far two calendars may differ, and so how old a frame may be


class RunClock:
    """`stop` is the time at which the run ends.

    leapt: how far the clock has moved forward to catch up.
    """

    def __init__(self, start: Start, stop: int) -> None:
        self.leapt = 0
        self._follows_frames = start.unobserved
        self._stop = stop
        self._began = start.began
        self._opened = time.monotonic_ns() - (time.time_ns() - start.began)
        self._origin = time.monotonic_ns() - _elapsed(start)

    @property
    def began(self) -> int:
        """When the run began: by the observer's calendar, or with none by this host's.

        The latter is read afresh, since the steady clock stands still while a host sleeps.
        """
        return time.time_ns() - self.now() if self._follows_frames else self._began

    def now(self) -> int:
        """It never goes back."""
        return time.monotonic_ns() - self._origin

    def hear(self, sent: int) -> None:
        """A frame that was sent at this time has come, so it is at least that late."""
        ahead = min(sent, self._stop) - self.now()
        if self._follows_frames and ahead > 0:
            self._origin -= ahead
            self.leapt += ahead

    def check_run(self, began: int, sent: int) -> None:
        """Raise BadFrame if a frame with these times is of another run of the same bundles."""
        if not self._follows_frames:
            if began != self._began:
                raise BadFrame("the datagram is from another run")
            return
        age = time.time_ns() - (began + sent)
        if abs(age) > _FRESH:
            raise BadFrame(f"its sender's clock is over {_FRESH // SECOND} s from this host's")
        if age > time.monotonic_ns() - self._opened:
            raise BadFrame("by its sender's clock, a datagram was sent before this node began")


def _elapsed(start: Start) -> int:
    """The age of the run. The calendar, if it is right, counts the time in transit too."""
    by_calendar = time.time_ns() - start.began
    if abs(by_calendar - start.elapsed) < _TRUSTED_SKEW:
        return by_calendar
    return start.elapsed
