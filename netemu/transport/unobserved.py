"""What stands in for the control connection in a run that has no observer."""

import asyncio
import time

from netemu.driver.reports import Ended
from netemu.transport.clock import RunClock
from netemu.transport.messages import NodeMessage, Order, Start, Stop


class Unobserved:
    """A `Control` that starts the node at once, and stops it when its driver has ended."""

    def __init__(self) -> None:
        self.orders: asyncio.Queue[Order] = asyncio.Queue()
        self.orders.put_nowait(Start(time.time_ns(), elapsed=0, unobserved=True))

    def send(self, message: NodeMessage) -> None:
        """Nobody listens."""
        if isinstance(message, Ended):
            self.orders.put_nowait(Stop())

    def set_unreached(self, listeners: list[int]) -> None:
        """Nobody waits for the links."""

    def runs_by(self, clock: RunClock) -> None:
        """Nobody asks for the run's age."""

    def told_to_stop(self) -> bool:
        """Only a signal stops the node early."""
        return False

    async def drain(self) -> None:
        """Nothing is on its way."""
