"""The sim engine: every driver is an object in this process, and frames are handed over."""

import gc
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from netemu.agent.atlas import sharing_an_atlas
from netemu.driver import Bundle, Driver, Report, make_driver
from netemu.driver.reports import failure
from netemu.engines.interface import Watcher

_COLLECT_EVERY = 100_000  # allocations, where Python's default is 700


class SimEngine:
    """An `Engine` with no processes or sockets, and so only the virtual clock."""

    def check(self, agents: int, degree: int) -> None:
        """Only memory limits the number of drivers, and planning checks that."""

    def run(self, bundles: Sequence[Bundle], watcher: Watcher) -> None:
        """Run in the caller's thread."""
        simulate(bundles, watcher.hear, watcher)

    def close(self) -> None:
        """There is nothing to release."""


@contextmanager
def _seldom_collecting() -> Iterator[None]:
    """With thousands of drivers, the garbage collector would spend its time walking them."""
    usual = gc.get_threshold()
    gc.set_threshold(_COLLECT_EVERY)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


@_seldom_collecting()
@sharing_an_atlas()
def simulate(
    bundles: Sequence[Bundle], hear: Callable[[Report], None], watcher: Watcher | None = None
) -> None:
    """Step whichever driver is not waiting. The order makes no difference to any result."""
    drivers = []
    for bundle in bundles:
        if watcher and watcher.stopping:
            return
        try:
            drivers.append(make_driver(bundle, hear))
        except Exception as error:
            hear(failure(bundle.setup.id, error))
            return
    if watcher:
        watcher.began({})
    try:
        _step_all(drivers, watcher)
    except KeyboardInterrupt:  # it may have come out of an agent's code, which has its last x still
        if watcher:
            _stop_all(drivers)
        raise
    _stop_all(drivers)


def _step_all(drivers: Sequence[Driver], watcher: Watcher | None) -> None:
    listeners = [[drivers[i] for i in driver.bundle.listeners] for driver in drivers]
    ready = deque(drivers)
    with np.errstate(all="ignore"):
        while ready and not (watcher and watcher.stopping):
            driver = ready.popleft()
            frame = driver.step()
            if frame is not None:
                for listener in listeners[driver.id]:
                    if listener.deliver(frame):
                        ready.append(listener)
            if not driver.waiting:
                ready.append(driver)


def _stop_all(drivers: Sequence[Driver]) -> None:
    for driver in drivers:
        if not driver.ended:
            driver.end("stopped")
