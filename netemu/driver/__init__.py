"""A driver joins one agent to its links, its faults and its clock, without any I/O.

An engine gives it frames with `deliver`, calls `step` whenever it is not `waiting` (and, on the
wall clock, its `wake` time has come), and sends each frame that comes out to every listener.
"""

from collections.abc import Callable

from netemu.agent import Pacing
from netemu.driver.async_pacing import AsyncDriver, WallAsyncDriver
from netemu.driver.base import Driver
from netemu.driver.bundle import Bundle
from netemu.driver.reports import Report
from netemu.driver.sync_pacing import SyncDriver, WallSyncDriver
from netemu.driver.timing import Clock, Sampling, Timing

__all__ = ["Bundle", "Clock", "Driver", "Pacing", "Report", "Sampling", "Timing", "make_driver"]

_ON_THE_VIRTUAL_CLOCK: dict[Pacing, Callable[..., Driver]] = {
    Pacing.SYNC: SyncDriver,
    Pacing.ASYNC: AsyncDriver,
}
_ON_THE_WALL_CLOCK: dict[Pacing, Callable[..., Driver]] = {
    Pacing.SYNC: WallSyncDriver,
    Pacing.ASYNC: WallAsyncDriver,
}


def make_driver(
    bundle: Bundle, report: Callable[[Report], None], clock: Callable[[], int] | None = None
) -> Driver:
    """`clock` reads the nanoseconds since the run began, and is needed on the wall clock only."""
    timing = bundle.timing
    if timing.clock is Clock.VIRTUAL:
        return _ON_THE_VIRTUAL_CLOCK[timing.pacing](bundle, report)
    return _ON_THE_WALL_CLOCK[timing.pacing](bundle, report, clock)
