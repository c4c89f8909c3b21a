"""How near the wall clock's delays are to their setting. Run it on a quiet machine.

Two processes exchange readings of the system's clock under sync pacing, so a delay is the real
time from one protocol's send to the other's resuming. The exit status is 1 if a median is more
than 1 ms from its setting.
"""

import sys
import time
from collections.abc import AsyncIterator

import numpy as np

import netemu
from netemu import Node, Vector

LATENCIES_MS = (1, 5, 20, 100)
MESSAGES = 100
QUANTILES = (0.05, 0.5, 0.95)
TOLERANCE_MS = 1


@netemu.protocol
async def stopwatch(node: Node) -> AsyncIterator[Vector]:
    """Its last x is the QUANTILES of the delays that it saw, in milliseconds."""
    delays = []
    while True:
        [sent] = (await node.broadcast(time.monotonic())).values()
        delays.append(1000 * (time.monotonic() - sent))
        yield np.quantile(delays, QUANTILES) if len(delays) == MESSAGES else node.x0


def main() -> int:
    print("setting (ms)      5%  median     95%")
    worst = 0.0
    for latency in LATENCIES_MS:
        result = netemu.run(
            protocol=stopwatch,
            topology="ring:2",
            problem={"kind": "logistic", "dimension": len(QUANTILES), "l2": 0},
            clock="wall",
            latency=f"{latency}ms",
            iterations=MESSAGES,
            step=1,
        )
        low, median, high = result.x.max(axis=0)
        print(f"{latency:12}{low:8.2f}{median:8.2f}{high:8.2f}")
        worst = max(worst, abs(median - latency))
    return int(not worst <= TOLERANCE_MS)


if __name__ == "__main__":
    sys.exit(main())
