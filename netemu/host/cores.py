"""How the processes of many agents share this host's cores."""

import os
import sys
from contextlib import suppress

_CROWDED = 4  # agents a core, from which switching between them is much of the cost


def share_cores(agent: int, agents: int) -> None:
    """Where agents far outnumber cores, switch between them less often. Only Linux can.

    A woken thread waits its turn, and neighbours by number, which often are so in the graph, stay
    on one core. ZeroMQ's thread inherits both.
    """
    if sys.platform == "linux":
        cores = sorted(os.sched_getaffinity(0))
        if agents >= _CROWDED * len(cores):
            with suppress(OSError):  # a sandbox may forbid it
                os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
                os.sched_setaffinity(0, {cores[agent * len(cores) // agents]})
