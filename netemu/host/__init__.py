"""A host joins one agent to its links, its faults and its clock. It is the agent's only driver.

An engine gives it frames with `deliver`, calls `step` whenever it is not `waiting` (and, on the
wall clock, its `wake` time has come), and sends each frame that comes out to every listener.
"""

from collections.abc import Callable

from netemu.host.base import Host
from netemu.host.bundle import Bundle, Pacing
from netemu.host.lockstep import Lockstep, WallLockstep
from netemu.host.reports import Report
from netemu.host.windowed import WallWindowed, Windowed

__all__ = ["Bundle", "Host", "Pacing", "Report", "make_host"]


def make_host(
    bundle: Bundle, report: Callable[[Report], None], clock: Callable[[], int] | None = None
) -> Host:
    """`clock` reads the nanoseconds since the run began, and is needed on the wall clock only."""
    if not bundle.pacing.wall:
        return (Windowed if bundle.pacing.window else Lockstep)(bundle, report)
    assert clock
    return (WallWindowed if bundle.pacing.window else WallLockstep)(bundle, report, clock)
